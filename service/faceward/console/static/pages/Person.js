import { EventTable } from "../components/EventTable.js";
import { Empty, Loaded } from "../components/Feedback.js";
import { PersonActions } from "../components/PersonActions.js";
import { PersonDetails } from "../components/PersonDetails.js";
import { PersonPhotos } from "../components/PersonPhotos.js";
import { PersonStatus } from "../components/PersonStatus.js";
import { count } from "../lib/format.js";
import { useCall, usePages } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";

const VISITS_SHOWN = 10;

function Visits({ person }) {
  const filter = { collection: useSession().collection, personId: person.personId };
  const list = usePages("ListEvents", "events", { filter, pageSize: VISITS_SHOWN });
  const table = () => html`
    <p class="faint">
      Recently matched ${count(person.recentMatches, "time")}, and nearly matched but refused${" "}
      ${count(person.recentMisses, "time")}.
    </p>
    <${EventTable} label="Last visits" events=${list.items} withPerson=${false} />
  `;
  const empty = html`<${Empty} title="No visits yet"
    >Their matches and misses will appear here.<//
  >`;
  return html`
    <section class="stack">
      <div class="heading">
        <h2>Last visits and misses</h2>
        ${list.more && html`<a href=${linkTo("activity", { person: person.personId })}>See all</a>`}
      </div>
      <${Loaded} state=${list}>${() => (list.items.length ? table() : empty)}<//>
    </section>
  `;
}

export function Person({ id = "", refused }) {
  const { collection, may } = useSession();
  const found = useCall("GetPerson", { collection, personId: id, includeCrops: may.seeFaces });
  if (found.error?.reason === "PERSON_NOT_FOUND") {
    return html`
      <h1><bdi>${id}</bdi></h1>
      <${Empty} title="Nobody has this ID">
        They may have been erased, or their pass has ended.
        <a href=${linkTo("people")}>See everyone</a>
      <//>
    `;
  }
  const page = ({ person }) => html`
    <div class="heading">
      <h1><bdi>${person.name || person.personId}</bdi> <${PersonStatus} person=${person} /></h1>
      <${PersonActions} person=${person} onChange=${found.reload} />
    </div>
    ${
      refused &&
      html`<p class="notice warn" role="status">
        Not every photo was added: one was unlike the others, or like someone else.
      </p>`
    }
    <div class="columns">
      <${PersonPhotos} person=${person} onChange=${found.reload} />
      <${PersonDetails} person=${person} onChange=${found.reload} />
    </div>
    ${may.readEvents && html`<${Visits} person=${person} />`}
  `;
  return html`<${Loaded} state=${found}>${page}<//>`;
}
