import { EventTable } from "../components/EventTable.js";
import { ActionButton, Empty, Loaded, More, Notice } from "../components/Feedback.js";
import { Checkbox, Input, Select } from "../components/Fields.js";
import { FirstSteps, serves } from "../components/FirstSteps.js";
import { call, callAll } from "../lib/api.js";
import { download } from "../lib/files.js";
import { timeZone } from "../lib/format.js";
import { useEvents, useLoaded, useSettled } from "../lib/hooks.js";
import { PERIODS, spanOf } from "../lib/period.js";
import { useAddressValues } from "../lib/routes.js";
import { html, useRef, useSession, useState } from "../lib/ui.js";

const PAGE_SIZE = 50;
const RECENT_HOURS = 24 * 7;
const KINDS = {
  "": ["Everything", {}],
  matched: ["Matched", { decision: "DECISION_MATCH" }],
  refused: ["Refused", { refused: true }],
  unsure: ["Unsure", { decision: "DECISION_AMBIGUOUS" }],
  unusable: ["Bad pictures and attacks", { decision: "DECISION_UNUSABLE" }],
  attacks: ["Photos and screens", { reason: "NOT_LIVE" }],
  banned: ["Banned people", { reason: "BANNED" }],
  near: ["Near misses", { reason: "NEAR_MISS" }],
};

/** The collection's doors, and the other keys that have asked lately, such as a revoked door's. */
async function doorNames(collection) {
  const [doors, traffic] = await Promise.all([
    callAll("ListDoors", "doors"),
    call("CountEvents", { hours: RECENT_HOURS }),
  ]);
  const others = doors.filter((door) => !serves(door, collection)).map((door) => door.name);
  return [...doors.map((door) => door.name), ...(traffic.doors ?? []).map((each) => each.door)]
    .filter((name) => !others.includes(name))
    .sort();
}

function Decisions({ filter, following, empty }) {
  const list = useEvents(useSettled(filter), PAGE_SIZE, following);
  const table = () => html`<${EventTable} label="Decisions" events=${list.items} />`;
  return html`
    ${list.broken && html`<${Notice} tone="warn">New decisions are not arriving. Trying again…<//>`}
    <${Loaded} state=${list}>${() => (list.items.length ? table() : empty)}<//>
    <${More} list=${list} />
  `;
}

function Period({ form: { values, field } }) {
  const { period } = values;
  return html`
    <${Select} label="When" options=${PERIODS} ...${field("period")} />
    ${
      period.startsWith("day") &&
      html`<${Input}
        label=${period === "day" ? "Day" : "First day"}
        type="date"
        ...${field("day")}
      />`
    }
    ${period && html`<${Input} label="From" type="time" ...${field("from")} />`}
    ${period === "days" && html`<${Input} label="Last day" type="date" ...${field("lastDay")} />`}
    ${period && html`<${Input} label="Until" type="time" ...${field("until")} />`}
  `;
}

export function Activity() {
  const { collection } = useSession();
  const form = useAddressValues(
    "door",
    "kind",
    "name",
    "id",
    "period",
    "day",
    "lastDay",
    "from",
    "until",
  );
  const { values, field, set } = form;
  const [following, setFollowing] = useState(true);
  const fields = useRef();
  const { problem, ...span } = spanOf(values);
  const filter = {
    ...{ collection, door: values.door, name: values.name.trim(), personId: values.id },
    ...KINDS[values.kind]?.[1],
    ...span,
  };
  const save = async () => {
    if (problem) throw new Error(problem);
    if (!fields.current.reportValidity()) return;
    await download("/v1/events.csv", { ...filter, timeZone });
  };

  const doors = useLoaded(() => doorNames(collection), []).data ?? [];
  const doorOptions = [...new Set(["", ...doors, values.door])].map((name) => [
    name,
    name || "All doors",
  ]);
  const kindOptions = Object.entries(KINDS).map(([kind, [label]]) => [kind, label]);
  const empty = ["door", "kind", "name", "id", "period"].some((name) => values[name])
    ? html`<${Empty} title="Nothing matches these filters">Try a longer time, or all doors.<//>`
    : html`<${FirstSteps} />`;
  return html`
    <div class="heading">
      <h1>Activity</h1>
      <${Checkbox} label="Show new decisions" value=${following} onChange=${setFollowing} />
      <${ActionButton} work=${save}>Download CSV<//>
    </div>
    <form class="filters" role="search" ref=${fields} onSubmit=${(event) => event.preventDefault()}>
      <${Select} label="Door" options=${doorOptions} ...${field("door")} />
      <${Select} label="Decision" options=${kindOptions} ...${field("kind")} />
      <${Input}
        label="Name or ID"
        type="search"
        value=${values.id || values.name}
        onChange=${(name) => set({ name, id: "" })}
      />
      <${Period} form=${form} />
    </form>
    ${
      problem
        ? html`<${Notice}>${problem}<//>`
        : html`<${Decisions} filter=${filter} following=${following} empty=${empty} />`
    }
  `;
}
