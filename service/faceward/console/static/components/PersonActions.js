// Suspending, banning, exporting and erasing one person.
import { call } from "../lib/api.js";
import { download } from "../lib/files.js";
import { goTo } from "../lib/routes.js";
import { html, useSession, useState } from "../lib/ui.js";
import { Ask } from "./Dialog.js";
import { ActionButton } from "./Feedback.js";
import { Checkbox } from "./Fields.js";

export function PersonActions({ person, onChange }) {
  const { collection, may } = useSession();
  const { personId } = person;
  const [everywhere, setEverywhere] = useState(true);
  const status = person.status.slice("PERSON_STATUS_".length);
  const name = html`<bdi>${person.name || personId}</bdi>`;

  const become = (next) => () =>
    call("UpdatePerson", { collection, personId, status: `PERSON_STATUS_${next}` }).then(onChange);
  const save = async () => {
    let { nextPageToken, ...everything } = await call("ExportPerson", { personId });
    while (nextPageToken) {
      const page = await call("ExportPerson", { personId, pageToken: nextPageToken });
      everything.events.push(...(page.events ?? []));
      nextPageToken = page.nextPageToken;
    }
    download(`${personId}.json`, "application/json", JSON.stringify(everything, null, 1));
  };
  const erase = async () => {
    await call("DeletePerson", { collection, personId, everywhere });
    goTo("people");
  };

  return html`
    ${status === "ACTIVE" && html`<${ActionButton} work=${become("SUSPENDED")}>Suspend<//>`}
    ${status === "SUSPENDED" && html`<${ActionButton} work=${become("ACTIVE")}>Let in again<//>`}
    ${
      may.ban &&
      (status === "BANNED"
        ? html`<${Ask}
            key="lift"
            label="Lift the ban"
            title="Lift the ban?"
            work=${become("ACTIVE")}
          >
            <p>${name} will be let in again.</p>
          <//>`
        : html`<${Ask}
            key="ban"
            label="Ban"
            title="Ban this person?"
            danger
            work=${become("BANNED")}
          >
            <p>
              No door will open for ${name}, each try will raise an alert, and they cannot be added
              again under another name.
            </p>
          <//>`)
    }
    ${may.seeFaces && html`<${ActionButton} work=${save}>Export<//>`}
    ${
      may.erase &&
      html`<${Ask}
        label="Erase"
        title="Erase this person?"
        confirm="Erase for good"
        danger
        reset=${() => setEverywhere(true)}
        work=${erase}
      >
        <p>The photos and details of ${name} will be erased. This cannot be undone.</p>
        ${status === "BANNED" && html`<p class="notice warn">Their ban ends with them.</p>`}
        <${Checkbox}
          label="From every collection"
          hint="Otherwise a copy in another collection can still open doors."
          checked=${everywhere}
          onChange=${setEverywhere}
        />
      <//>`
    }
  `;
}
