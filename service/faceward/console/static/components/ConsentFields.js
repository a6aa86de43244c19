// Recording that someone agrees, in words that the server takes for consent.
import { html } from "../lib/ui.js";
import { Checkbox, Input } from "./Fields.js";

export const NO_CONSENT = { agreed: "", reference: "" };

export const consentOf = ({ agreed, reference }) =>
  [reference.trim(), `Agreed on ${agreed}`].filter(Boolean).join(". ");

/** `agreed` is the time of the tick, so a request that is sent again stays the same. */
export const ConsentFields = ({ form: { values, set, field } }) => html`
  <${Checkbox}
    label="They agree that their face is stored, and used to open doors"
    required
    value=${values.agreed}
    onChange=${(ticked) => set({ agreed: ticked ? `${new Date().toISOString().slice(0, 19)}Z` : "" })}
  />
  <${Input}
    label="Reference"
    hint="Optional: the number of a signed form, such as form-2291. The time is recorded."
    ...${field("reference")}
  />
`;
