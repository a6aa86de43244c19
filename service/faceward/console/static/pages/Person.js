import { EventTable } from "../components/EventTable.js";
import { Empty, Loaded, Notice } from "../components/Feedback.js";
import { PersonActions } from "../components/PersonActions.js";
import { PersonBars } from "../components/PersonBars.js";
import { PersonDetails } from "../components/PersonDetails.js";
import { PersonDoors } from "../components/PersonDoors.js";
import { Name } from "../components/PersonLink.js";
import { PersonPhotos } from "../components/PersonPhotos.js";
import { PersonStatus } from "../components/PersonStatus.js";
import { call } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useCall, useEvents, useRefreshed } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";

const VISITS_SHOWN = 10;

function Visits({ person }) {
  const filter = { collection: useSession().collection, personId: person.personId };
  const list = useEvents(filter, VISITS_SHOWN);
  const table = () => html`
    <p class="faint">
      Recently matched ${count(person.recentMatches, "time")}, and nearly matched but refused${" "}
      ${count(person.recentMisses, "time")}.
    </p>
    <${EventTable}
      label="Last visits"
      events=${list.items.slice(0, VISITS_SHOWN)}
      withPerson=${false}
    />
  `;
  const empty = html`<${Empty} title="No visits yet"
    >Their matches and misses will appear here.<//
  >`;
  return html`
    <section class="stack">
      <div class="heading">
        <h2>Last visits and misses</h2>
        <a href=${linkTo("activity", { id: person.personId })}>See all</a>
      </div>
      <${Loaded} state=${list}>${() => (list.items.length ? table() : empty)}<//>
    </section>
  `;
}

export function Person({ asked: { id = "", added } }) {
  const { collection, may } = useSession();
  const found = useRefreshed(useCall("GetPerson", { collection, personId: id }));
  if (found.error?.reason === "PERSON_NOT_FOUND") {
    return html`
      <h1><bdi>${id}</bdi></h1>
      <${Empty} title="Nobody has this ID">
        They may have been erased or given another ID, or their pass has ended.${" "}
        <a href=${linkTo("people")}>See everyone</a>
      <//>
    `;
  }
  const page = ({ person }) => {
    const { personId, etag } = person;
    const update = (fields) =>
      call("UpdatePerson", { collection, personId, etag, ...fields }).then(found.reload);
    const shared = { person, update };
    return html`
      <div class="heading">
        <h1><${Name} person=${person} /> <${PersonStatus} person=${person} /></h1>
        <${PersonActions} ...${shared} />
      </div>
      ${
        added === "partly" &&
        html`<${Notice} tone="warn">Not every photo was added: one was like someone else.<//>`
      }
      ${
        added === "yes" &&
        may.MANAGE_KEYS &&
        !person.doors &&
        html`<${Notice}>They are enrolled. Next, <a href=${linkTo("doors")}>add a door</a>.<//>`
      }
      <${PersonBars} ...${shared} />
      <div class="columns">
        <div class="stack">
          <${PersonPhotos} person=${person} onChange=${found.reload} />
          <${PersonDoors} person=${person} />
        </div>
        <${PersonDetails} ...${shared} />
      </div>
      ${may.READ_EVENTS && html`<${Visits} person=${person} />`}
    `;
  };
  return html`<${Loaded} state=${found}>${page}<//>`;
}
