// Suspending, banning, exporting and erasing one person.
import { call } from "../lib/api.js";
import { download } from "../lib/files.js";
import { goTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { Ask } from "./Dialog.js";
import { ActionButton } from "./Feedback.js";
import { Select } from "./Fields.js";
import { Name } from "./PersonLink.js";

export function PersonActions({ person, update }) {
  const { collection, may } = useSession();
  const { personId, alsoIn = [], copiesIn } = person;
  const othersIn = alsoIn.filter((each) => !copiesIn?.includes(each));
  const isBanned = person.barredReason === "BANNED";
  const isSuspended = person.suspensions?.includes("SUSPENSION_BY_HAND");
  const name = html`<${Name} person=${person} />`;

  const become = (status) => () => update({ details: { status: `PERSON_STATUS_${status}` } });
  // With no copies, "everywhere" still reaches their faces that other collections' doors have kept.
  const scope = { from: copiesIn ? "" : "everywhere" };
  const save = () => download("/v1/person.zip", { collection, personId });
  const erase = async ({ from }) => {
    await call("DeletePerson", { collection, personId, everywhere: from === "everywhere" });
    goTo("people");
  };
  const copies = ({ field }) =>
    copiesIn &&
    html`<${Select}
      label="From where"
      hint="They are also in ${copiesIn.join(", ")}."
      required
      options=${[
        ["", "Choose"],
        ["here", `Only from ${collection}`],
        ["everywhere", "From all of these collections"],
      ]}
      ...${field("from")}
    />`;
  const leftOut =
    othersIn.length > 0 &&
    html`<p class="notice warn">
      This leaves out ${othersIn.join(", ")}, where the same ID may be someone else's.
    </p>`;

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
      (leftOut
        ? html`<${Ask} label="Export" title="Export this person" work=${save}>${leftOut}<//>`
        : html`<${ActionButton} work=${save}>Export<//>`)
    }
    ${
      may.ERASE &&
      html`<${Ask}
        label="Erase"
        title="Erase this person?"
        confirm="Erase for good"
        danger
        initial=${scope}
        work=${erase}
      >
        ${(form) => html`
          <p>The photos and details of ${name} will be erased. This cannot be undone.</p>
          ${isBanned && html`<p class="notice warn">Doors will no longer know their face as banned.</p>`}
          ${copies(form)} ${leftOut}
        `}
      <//>`
    }
  `;
}
