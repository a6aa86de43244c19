// Modal dialogs, on the browser's own <dialog>, which keeps the focus inside and closes on Escape.
import { html, useId, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Form } from "./Fields.js";

/** `children` is a function of `close`. */
export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  const id = useId();
  useLayoutEffect(() => dialog.current.showModal(), []);
  return html`
    <dialog ref=${dialog} aria-labelledby=${id} onClose=${onClose}>
      <h2 id=${id}>${title}</h2>
      ${children(() => dialog.current?.close())}
    </dialog>
  `;
}

/**
 * A button that opens a dialog with a form. Its `children` are the fields, or the question.
 * `reset` puts the fields back each time it opens, so that a cancelled edit is never saved later.
 */
export function Ask({
  label,
  title,
  confirm = label,
  danger,
  reset,
  work,
  children,
  ...attributes
}) {
  const [open, setOpen] = useState(false);
  const show = () => {
    reset?.();
    setOpen(true);
  };
  const form = (close) => html`
    <${Form}
      submit=${() => work().then(close)}
      submitLabel=${confirm}
      kind=${danger ? "danger" : "primary"}
      onCancel=${close}
    >
      ${children}
    <//>
  `;
  return html`
    <button type="button" onClick=${show} ...${attributes}>${label}</button>
    ${open && html`<${Dialog} title=${title} onClose=${() => setOpen(false)}>${form}<//>`}
  `;
}
