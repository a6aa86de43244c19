// Modal dialogs, on the browser's own <dialog>, which keeps the focus inside and closes on Escape.
import { useValues } from "../lib/hooks.js";
import { html, useId, useLayoutEffect, useLocked, useRef, useState } from "../lib/ui.js";
import { Form } from "./Fields.js";

/** `children` is a function of `close`. */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  const id = useId();
  const locked = useLocked(); // An open dialog would block the sign-in page.
  useLayoutEffect(() => (locked ? dialog.current.close() : dialog.current.showModal()), [locked]);
  // Escape would not stop the work, and would hide its failure.
  const stayIfBusy = (event) =>
    dialog.current.querySelector("[aria-busy=true]") && event.preventDefault();
  return html`
    <dialog
      ref=${dialog}
      aria-labelledby=${id}
      onCancel=${stayIfBusy}
      onClose=${() => locked || onClose()}
    >
      <h2 id=${id}>${title}</h2>
      ${children(() => dialog.current?.close())}
    </dialog>
  `;
}

function Question({ title, confirm, danger, initial = {}, work, children, onClose }) {
  const form = useValues(initial);
  const content = (close) => html`
    <${Form}
      submit=${() => work(form.values, form).then(close)}
      submitLabel=${confirm}
      kind=${danger ? "danger" : "primary"}
      onCancel=${close}
    >
      ${typeof children === "function" ? children(form) : children}
    <//>
  `;
  return html`<${Dialog} title=${title} onClose=${onClose}>${content}<//>`;
}

/**
 * A button that opens a dialog. Its `children` are the question, or a function that gives the fields
 * of a form which starts from `initial`. `work` gets that form's values.
 *
 * The dialog keeps what it was opened with, so `work` acts on what the user saw, etag included.
 */
export function Ask({ label, title, confirm = label, danger, initial, work, children, ...button }) {
  const [asked, setAsked] = useState();
  const open = () => setAsked({ title, confirm, danger, initial, work, children });
  return html`
    <button type="button" onClick=${open} ...${button}>${label}</button>
    ${asked && html`<${Question} ...${asked} onClose=${() => setAsked()} />`}
  `;
}
