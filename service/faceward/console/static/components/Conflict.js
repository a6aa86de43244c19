// Who or what stands in the way of an enrollment, and what to do about it.
import { useCall } from "../lib/hooks.js";
import { html, useLayoutEffect, useRef, useSession } from "../lib/ui.js";
import { Checkbox } from "./Fields.js";
import { PersonLink } from "./PersonLink.js";
import { PersonStatus } from "./PersonStatus.js";

const OVERRIDES = {
  ALREADY_ENROLLED: "This is someone else, such as a twin",
  NOT_THIS_PERSON: "All of these show the right person",
};

function nextStep({ reason, isByFace }, isVisitor) {
  if (reason === "BANNED")
    return "Do not let them in, and call security. Only an officer or an admin can lift a ban.";
  if (isByFace)
    return "If it is them, open their page: there you can change their dates, groups or ID.";
  if (isVisitor) return "This pass was issued already. Open their page to change it.";
  return "If it is them, add the photos on their page. Otherwise choose another ID.";
}

function OtherPerson({ conflict, isVisitor }) {
  const { personId, isByFace } = conflict;
  const person = useCall("GetPerson", { collection: useSession().collection, personId }).data
    ?.person;
  return html`
    <p>
      ${isByFace ? "This face is already enrolled as " : "This ID belongs to "}
      <${PersonLink} id=${personId} name=${person?.name} />
      ${person && html` <${PersonStatus} person=${person} />`}
    </p>
    <p>${nextStep(conflict, isVisitor)}</p>
  `;
}

export function Conflict({ form: { values, field }, isVisitor }) {
  const { may } = useSession();
  const { conflict } = values;
  const note = useRef();
  useLayoutEffect(() => void note.current.scrollIntoView({ block: "nearest" }), [conflict]);
  // An override lifts every check, so for a twin it must not let another face in too.
  const isMixed = Object.values(conflict.marks).some((mark) => mark !== conflict.reason);
  const override = !(conflict.isByFace && isMixed) && OVERRIDES[conflict.reason];
  return html`
    <div
      class="notice stack ${conflict.reason === "BANNED" ? "bad" : "warn"}"
      role="alert"
      ref=${note}
    >
      ${
        conflict.personId
          ? html`<${OtherPerson}
              key=${conflict.personId}
              conflict=${conflict}
              isVisitor=${isVisitor}
            />`
          : html`<p>
              A marked photo cannot be
              added${
                conflict.reason === "NOT_THIS_PERSON" && ", since these seem to be different people"
              }.
              Remove each one that does not belong.
            </p>`
      }
      ${
        override &&
        (may.OVERRIDE_GUARDS
          ? html`<${Checkbox} label=${override} ...${field("override")} />`
          : html`<p>If this is a mistake, as with a twin, an admin can add them.</p>`)
      }
    </div>
  `;
}
