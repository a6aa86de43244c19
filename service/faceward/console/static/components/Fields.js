// Labelled form fields. `onChange` gets the new value.
import { useAction } from "../lib/hooks.js";
import { html, useId, useState } from "../lib/ui.js";
import { Problem } from "./Feedback.js";

function Labelled({ label, hint, control }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${control({ id, "aria-describedby": hint && `${id}-hint` })}
      ${hint && html`<small id="${id}-hint">${hint}</small>`}
    </div>
  `;
}

export function Input({ label, hint, onChange, ...attributes }) {
  // A date or time that is half typed reads as empty.
  const [isPartial, setPartial] = useState(false);
  const inspect = (event) => setPartial(event.target.validity.badInput);
  const onInput = (event) => {
    inspect(event);
    onChange(event.target.value);
  };
  const events = { onInput, onKeyUp: inspect };
  const control = (ids) =>
    html`<input autocomplete="off" ...${events} ...${ids} ...${attributes} />`;
  const partial = html`<span class="refused">Not complete, so it does not count yet.</span>`;
  return html`<${Labelled} label=${label} hint=${isPartial ? partial : hint} control=${control} />`;
}

/** For a list with an item on each line, since an item may hold a comma. */
export function Lines({ label, hint, onChange, ...attributes }) {
  const onInput = (event) => onChange(event.target.value);
  const control = (ids) =>
    html`<textarea rows="2" onInput=${onInput} ...${ids} ...${attributes} />`;
  return html`<${Labelled} label=${label} hint=${hint} control=${control} />`;
}

/** `options` are pairs of a value and its label. */
export function Select({ label, hint, options, onChange, ...attributes }) {
  const control = (ids) => html`
    <select onChange=${(event) => onChange(event.target.value)} ...${ids} ...${attributes}>
      ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>
  `;
  return html`<${Labelled} label=${label} hint=${hint} control=${control} />`;
}

export const Checkbox = ({ label, hint, value, onChange, ...attributes }) => html`
  <label class="check">
    <input
      type="checkbox"
      checked=${Boolean(value)}
      onChange=${(event) => onChange(event.target.checked)}
      ...${attributes}
    />
    <span>${label}${hint && html`<small>${hint}</small>`}</span>
  </label>
`;

/** A form whose `submit` may fail. What was sent cannot be called back, so Cancel waits for it. */
export function Form({ submit, submitLabel, kind = "primary", onCancel, children }) {
  const action = useAction();
  const onSubmit = (event) => {
    event.preventDefault();
    action.run(submit);
  };
  return html`
    <form class="stack" onSubmit=${onSubmit}>
      ${children}
      <div class="row">
        <${Problem} error=${action.error} />
        ${
          onCancel &&
          html`<button type="button" disabled=${action.busy} onClick=${onCancel}>Cancel</button>`
        }
        <button class=${kind} aria-busy=${action.busy}>${submitLabel}</button>
      </div>
    </form>
  `;
}
