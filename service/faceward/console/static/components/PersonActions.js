// Suspending, banning, exporting and erasing one person.
import { call } from "../lib/api.js";
import { download } from "../lib/files.js";
import { goTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { Ask } from "./Dialog.js";
import { ActionButton } from "./Feedback.js";
import { Checkbox } from "./Fields.js";
import { Name } from "./PersonLink.js";

export function PersonActions({ person, update }) {
  const { collection, may } = useSession();
  const { personId, alsoIn } = person;
  const isBanned = person.barredReason === "BANNED";
  const isSuspended = person.suspensions?.includes("SUSPENSION_BY_HAND");
  const name = html`<${Name} person=${person} />`;

  const become = (status) => () => update({ details: { status: `PERSON_STATUS_${status}` } });
  const save = ({ everywhere }) =>
    download("/v1/person.zip", { personId, onlyIn: !everywhere && collection });
  const erase = async ({ everywhere }) => {
    await call("DeletePerson", { collection, personId, everywhere });
    goTo("people");
  };
  const otherCollections = ({ field }) =>
    alsoIn &&
    html`<${Checkbox}
      label="Also from ${alsoIn.join(", ")}"
      hint="The same ID is there. Untick this only if it is someone else's."
      ...${field("everywhere")}
    />`;

  // Suspend keeps its place once it is used, so that no other button comes under the pointer.
  return html`
    <${ActionButton} disabled=${isSuspended || isBanned} work=${become("SUSPENDED")}>Suspend<//>
    ${
      may.BAN &&
      html`<${Ask}
        label="Ban"
        title="Ban this person?"
        danger
        disabled=${isBanned}
        work=${become("BANNED")}
      >
        <p>
          ${name} will be shut out here, and wherever they were copied that your key can reach. Each
          try will raise an alert, and they cannot be added here under another name.
        </p>
      <//>`
    }
    ${
      may.SEE_FACES &&
      (alsoIn
        ? html`<${Ask}
            label="Export"
            title="Export this person"
            initial=${{ everywhere: true }}
            work=${save}
          >
            ${otherCollections}
          <//>`
        : html`<${ActionButton} work=${() => save({ everywhere: true })}>Export<//>`)
    }
    ${
      may.ERASE &&
      html`<${Ask}
        label="Erase"
        title="Erase this person?"
        confirm="Erase for good"
        danger
        initial=${{ everywhere: Boolean(alsoIn) }}
        work=${erase}
      >
        ${(form) => html`
          <p>The photos and details of ${name} will be erased. This cannot be undone.</p>
          ${isBanned && html`<p class="notice warn">Doors will no longer know their face as banned.</p>`}
          ${otherCollections(form)}
        `}
      <//>`
    }
  `;
}
