import { Empty, Loaded, More } from "../components/Feedback.js";
import { Checkbox, Input } from "../components/Fields.js";
import { PersonLink } from "../components/PersonLink.js";
import { PersonStatus } from "../components/PersonStatus.js";
import { Table } from "../components/Table.js";
import { dateAndTime, firstFew, when } from "../lib/format.js";
import { usePages, useSettled } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession, useState } from "../lib/ui.js";

const PAGE_SIZE = 50;

export function People() {
  const { collection, may } = useSession();
  const [typed, setTyped] = useState("");
  const [mostMissed, setMostMissed] = useState(false);
  const query = useSettled(mostMissed ? "" : typed.trim(), 120);
  const list = usePages("ListPeople", "people", {
    collection,
    query,
    mostMissed,
    pageSize: PAGE_SIZE,
  });

  const row = (person) => html`
    <tr key=${person.personId}>
      <td class="text"><${PersonLink} id=${person.personId} name=${person.name} /></td>
      <td><${PersonStatus} person=${person} /></td>
      <td class="text">${firstFew(person.groups ?? [])}</td>
      <td class="short">${person.expireTime && dateAndTime(person.expireTime)}</td>
      ${
        may.readEvents &&
        html`<td class="short">${person.lastSeenTime ? when(person.lastSeenTime) : "Never"}</td>
          <td>${person.recentMisses || ""}</td>`
      }
    </tr>
  `;
  const headings = ["Person", "Status", "Groups", "Until"];
  if (may.readEvents) headings.push("Last let in", "Recent misses");

  let empty = html`<${Empty} title="Nobody is enrolled yet">
    ${may.addPhotos && "Add a person here with the webcam or a photo. "} A whole staff list goes in
    with <code>faceward enroll staff.xlsx</code>.
  <//>`;
  if (query) {
    empty = html`<${Empty} title="Nobody was found">Try the start of their name or their ID.<//>`;
  } else if (mostMissed) {
    empty = html`<${Empty} title="Nobody is being missed">
      People whom the doors nearly recognise, but refuse, appear here.
    <//>`;
  }
  return html`
    <div class="heading">
      <h1>People</h1>
      ${
        may.addPhotos &&
        html`<a class="button" href=${linkTo("add", { visitor: "yes" })}>Day pass</a>
          <a class="button primary" href=${linkTo("add")}>Add a person</a>`
      }
    </div>
    <div class="filters" role="search">
      <${Input}
        label="Search by name or ID"
        type="search"
        disabled=${mostMissed}
        value=${typed}
        onChange=${setTyped}
      />
      ${
        may.readEvents &&
        html`<${Checkbox}
          label="Most missed first"
          checked=${mostMissed}
          onChange=${setMostMissed}
        />`
      }
    </div>
    <${Loaded} state=${list}>
      ${() =>
        list.items.length
          ? html`<${Table} label="People" headings=${headings}>${list.items.map(row)}<//>`
          : empty}
    <//>
    <${More} list=${list} />
  `;
}
