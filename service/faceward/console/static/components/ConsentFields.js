// Recording that someone agrees, in words that the server takes for consent.
import { html, useSession } from "../lib/ui.js";
import { Checkbox, Input } from "./Fields.js";

export const NO_CONSENT = { agreed: "", reference: "" };

export const consentOf = ({ agreed, reference }) =>
  [reference.trim(), agreed].filter(Boolean).join(". ");

/** `agreed` is written at the tick, so a request that is sent again stays the same. */
export function ConsentFields({ form: { values, set, field } }) {
  const { key } = useSession();
  const record = () => `Agreed in person, recorded by ${key.name} at ${new Date().toISOString()}`;
  return html`
    <${Checkbox}
      label="They agree that their face is stored, and used to open doors"
      required
      value=${values.agreed}
      onChange=${(ticked) => set({ agreed: ticked ? record() : "" })}
    />
    <${Input}
      label="Reference"
      hint="Optional: the number of a signed form. The time and your key's name are recorded."
      ...${field("reference")}
    />
  `;
}
