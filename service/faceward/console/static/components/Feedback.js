// What a page says while it waits, has nothing to show, or has failed.
import { useAction } from "../lib/hooks.js";
import { html } from "../lib/ui.js";

/** The server's messages put names and commands between backticks. */
export const withCode = (text) =>
  text?.split(/`([^`]+)`/).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

export const Problem = ({ error }) =>
  error && html`<p class="notice bad" role="alert">${withCode(error.message)}</p>`;

export const Empty = ({ title, children }) => html`
  <div class="empty">
    <p class="title">${title}</p>
    <p>${children}</p>
  </div>
`;

/** `children` is a function of the data, and is called once that is there. */
export function Loaded({ state, children }) {
  if (state.error) return html`<${Problem} error=${state.error} />`;
  return state.data ? children(state.data) : html`<p class="faint" role="status">Loading…</p>`;
}

export const Badge = ({ label, tone }) => html`<span class="badge ${tone}">${label}</span>`;

/** A button that runs `work`, and says so if that fails. */
export function ActionButton({ work, kind = "", children, ...attributes }) {
  const action = useAction();
  const press = () => action.busy || action.run(work);
  return html`
    <button type="button" class=${kind} aria-busy=${action.busy} onClick=${press} ...${attributes}>
      ${children}
    </button>
    <${Problem} error=${action.error} />
  `;
}

export const More = ({ list }) =>
  list.more && html`<div class="more"><${ActionButton} work=${list.more}>Show more<//></div>`;
