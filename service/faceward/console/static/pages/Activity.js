import { EventTable } from "../components/EventTable.js";
import { ActionButton, Empty, Loaded, More } from "../components/Feedback.js";
import { Checkbox, Input, Select } from "../components/Fields.js";
import { call, callAll, followEvents } from "../lib/api.js";
import { csv, download } from "../lib/files.js";
import { fromField, toField } from "../lib/format.js";
import { useCall, usePages, useSettled, useVisible } from "../lib/hooks.js";
import { html, useEffect, useSession, useState } from "../lib/ui.js";
import { DECISIONS, describe } from "../lib/words.js";

const PAGE_SIZE = 50;
const MOST_FOLLOWED = 500; // after which the list starts again, so that a day of traffic fits
const DOORS_OF_HOURS = 24 * 7;
const KINDS = [
  ["", "Everything"],
  ...Object.entries(DECISIONS).map(([decision, { label }]) => [decision, label]),
  ["NOT_LIVE", "Attacks"],
  ["BANNED", "Banned people"],
  ["NEAR_MISS", "Near misses"],
];

function filterOf(collection, { door, kind, person, from, until }) {
  return {
    collection,
    door,
    personId: person.trim(),
    [kind in DECISIONS ? "decision" : "reason"]: kind,
    startTime: fromField(from),
    endTime: fromField(until),
  };
}

async function saveCsv(filter) {
  const events = await callAll("ListEvents", "events", { filter });
  const rows = events.map((event) => [
    `${toField(event.time).replace("T", " ")}${event.time.slice(16, 19)}`,
    event.door,
    event.decision.slice("DECISION_".length),
    ...[event.reason, describe(event).why, event.personId, event.candidate, event.name],
  ]);
  const headings = ["time", "door", "decision", "reason", "why", "person_id", "candidate", "name"];
  download("faceward-events.csv", "text/csv", csv([headings, ...rows]));
}

/** The events that have come since the list was loaded, newest first, and whether more can come. */
function useFollowed(list, filter, following) {
  const [followed, setFollowed] = useState({});
  const [broken, setBroken] = useState(false);
  const events = followed.after === list.data ? (followed.events ?? []) : [];
  useEffect(() => {
    if (!list.data || !following) return;
    const add = (event) =>
      setFollowed((earlier) => ({
        after: list.data,
        events: [event, ...(earlier.after === list.data ? earlier.events : [])],
      }));
    return followEvents(filter, events[0]?.eventId ?? list.data.cursor, add, setBroken);
  }, [list.data, following]);
  useEffect(
    () => void (events.length >= MOST_FOLLOWED && list.reload()),
    [events.length >= MOST_FOLLOWED],
  );
  return { events, broken };
}

export function Activity({ door = "", person = "" }) {
  const { collection } = useSession();
  const [chosen, setChosen] = useState({ door, person, kind: "", from: "", until: "" });
  const [following, setFollowing] = useState(true);
  const filter = useSettled(filterOf(collection, chosen));
  const list = usePages("ListEvents", "events", { filter, pageSize: PAGE_SIZE });
  // A browser opens six connections to a server, so six tabs that follow would block every call.
  const visible = useVisible();
  const followed = useFollowed(list, filter, following && visible);
  const events = [...followed.events, ...list.items];
  const traffic = useCall("CountEvents", { hours: DOORS_OF_HOURS }).data?.doors ?? [];
  const doors = new Set([...traffic, ...events, chosen].map((each) => each.door).filter(Boolean));

  const field = (name) => ({
    value: chosen[name],
    onChange: (value) => setChosen({ ...chosen, [name]: value }),
  });
  const doorOptions = [["", "All doors"], ...[...doors].sort().map((name) => [name, name])];
  const empty = Object.values(chosen).some(Boolean)
    ? html`<${Empty} title="Nothing matches these filters">Try a longer time, or all doors.<//>`
    : html`<${Empty} title="No decisions yet">
        When someone comes to a door, the decision and its reason appear here at once.
      <//>`;
  return html`
    <div class="heading">
      <h1>Activity</h1>
      <${Checkbox} label="Show new decisions" checked=${following} onChange=${setFollowing} />
      <${ActionButton} work=${() => saveCsv(filter)}>Download CSV<//>
    </div>
    <div class="filters" role="search">
      <${Select} label="Door" options=${doorOptions} ...${field("door")} />
      <${Select} label="Decision" options=${KINDS} ...${field("kind")} />
      <${Input} label="Person's ID" ...${field("person")} />
      <${Input} label="From" type="datetime-local" ...${field("from")} />
      <${Input} label="Until" type="datetime-local" ...${field("until")} />
    </div>
    ${followed.broken && html`<p class="notice warn" role="status">New decisions are not arriving. Trying again…</p>`}
    <${Loaded} state=${list}>
      ${() => (events.length ? html`<${EventTable} label="Decisions" events=${events} />` : empty)}
    <//>
    <${More} list=${list} />
  `;
}
