// A table that scrolls sideways if it must, by keyboard too. On a phone each row wraps instead.
import { html } from "../lib/ui.js";

export const Table = ({ label, headings, children }) => html`
  <div class="table" role="region" aria-label=${label} tabindex="0">
    <table>
      <thead>
        <tr>
          ${headings.map((heading) => html`<th scope="col">${heading}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${children}
      </tbody>
    </table>
  </div>
`;
