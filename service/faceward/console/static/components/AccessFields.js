// A person's groups and dates, as the forms that add and change people both ask for them.
import { html } from "../lib/ui.js";
import { Input } from "./Fields.js";

export function AccessFields({ values, set, withDates = true }) {
  const field = (name) => ({ value: values[name], onChange: (value) => set({ [name]: value }) });
  return html`
    <${Input}
      label="Groups"
      hint="Separated by commas. Some doors admit only certain groups."
      ...${field("groups")}
    />
    ${
      withDates &&
      html`<div class="pair">
        <${Input}
          label="May enter from"
          type="datetime-local"
          hint="Empty means now."
          ...${field("from")}
        />
        <${Input}
          label="Until"
          type="datetime-local"
          hint="They are then erased. Empty means never."
          ...${field("until")}
        />
      </div>`
    }
  `;
}
