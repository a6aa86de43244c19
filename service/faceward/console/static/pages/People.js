import { Ask } from "../components/Dialog.js";
import { Empty, Loaded, More } from "../components/Feedback.js";
import { Input, Select } from "../components/Fields.js";
import { Name, PersonLink } from "../components/PersonLink.js";
import { PersonStatus } from "../components/PersonStatus.js";
import { Table } from "../components/Table.js";
import { call } from "../lib/api.js";
import { count, dateAndTime, firstFew, when } from "../lib/format.js";
import { usePages, useSettled } from "../lib/hooks.js";
import { linkTo, useAddressValues } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";

const PAGE_SIZE = 50;
const MOST_ERASED = 1000; // in one call
const LISTS = {
  "": ["Everyone", {}],
  missed: ["Most missed", { mostMissed: true }],
  suspended: ["Suspended", { filter: { status: "PERSON_STATUS_SUSPENDED" } }],
  banned: ["Banned", { filter: { status: "PERSON_STATUS_BANNED" } }],
  ended: ["Access has ended", { filter: { expired: true } }],
  leavers: ["Leavers", { filter: { leavers: true } }],
  "no-consent": ["Without consent", { filter: { withoutConsent: true } }],
};

/** The server spares anyone who has stopped being a leaver since the list was loaded. */
function EraseLeavers({ list }) {
  const { collection } = useSession();
  const people = list.items.slice(0, MOST_ERASED);
  const personIds = people.map((person) => person.personId);
  const erase = () =>
    call("DeletePeople", { collection, personIds, ...LISTS.leavers[1] }).then(list.reload);
  return html`
    <${Ask}
      label="Erase these leavers"
      title="Erase ${count(people.length, "leaver")}?"
      confirm="Erase for good"
      danger
      work=${erase}
    >
      <p>This cannot be undone. Any copies of them in other collections stay.</p>
      <ul class="bullets">
        ${people.map((person) => html`<li><${Name} person=${person} /></li>`)}
      </ul>
    <//>
  `;
}

export function People() {
  const { collection, may } = useSession();
  const { values, field } = useAddressValues("search", "show");
  const selection = LISTS[values.show]?.[1] ?? {};
  const { mostMissed } = selection;
  const typed = useSettled(values.search.trim(), 120);
  const query = mostMissed ? "" : typed;
  const list = usePages("ListPeople", "people", {
    collection,
    query,
    ...selection,
    pageSize: PAGE_SIZE,
  });

  const showsLeavers = list.items.length > 0 && JSON.parse(list.of).filter?.leavers;
  const time = (value) => value && dateAndTime(value);
  const columns = Object.entries({
    Until: (person) => time(person.expireTime),
    "To be erased": showsLeavers && ((person) => time(person.purgeTime) ?? "Waits for an admin"),
    "Last let in":
      may.READ_EVENTS && ((person) => (person.lastSeenTime ? when(person.lastSeenTime) : "Never")),
    "Recent misses": (person) => person.recentMisses,
  }).filter(([, cell]) => cell);
  const row = (person) => html`
    <tr key=${person.personId}>
      <td class="text"><${PersonLink} id=${person.personId} name=${person.name} /></td>
      <td><${PersonStatus} person=${person} /></td>
      <td class="text" data-label="Groups">${person.groups && firstFew(person.groups)}</td>
      ${columns.map(([label, cell]) => html`<td class="short" data-label=${label}>${cell(person)}</td>`)}
    </tr>
  `;
  const headings = ["Person", "Status", "Groups", ...columns.map(([label]) => label)];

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
  } else if (selection.filter) {
    empty = html`<${Empty} title="There is nobody of this kind" />`;
  }
  return html`
    <div class="heading">
      <h1>People</h1>
      ${may.ERASE && showsLeavers && html`<${EraseLeavers} list=${list} />`}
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
        ...${field("search")}
      />
      <${Select}
        label="Show"
        options=${Object.entries(LISTS).map(([show, [label]]) => [show, label])}
        ...${field("show")}
      />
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
