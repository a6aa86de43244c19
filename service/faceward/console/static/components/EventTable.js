// Decisions, each with its reason in plain words.
import { when } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { claimInWords, describe, METHODS } from "../lib/words.js";
import { Badge } from "./Feedback.js";
import { PersonLink } from "./PersonLink.js";
import { Table } from "./Table.js";

function Who({ event }) {
  const id = event.personId || event.candidate;
  if (!id) return html`<span class="faint">Unknown</span>`;
  const prefix = event.onlyClaimed
    ? "Claimed to be "
    : { NEAR_MISS: "Perhaps ", NOT_LIVE: "A picture of " }[event.reason];
  if (event.stillEnrolled) return html`${prefix}<${PersonLink} id=${id} name=${event.name} />`;
  const isErased = event.reason !== "PERSON_NOT_FOUND";
  return html`${prefix}<bdi>${id}</bdi>${isErased && html` <span class="faint">since erased</span>`}`;
}

export function EventTable({ label, events, withPerson = true }) {
  const row = (event) => {
    const { label, tone, why } = describe(event);
    const method = (!withPerson && claimInWords(event)) || METHODS[event.method];
    return html`
      <tr key=${event.eventId} class=${tone === "bad" ? "alarm" : ""}>
        <td class="short"><time datetime=${event.time}>${when(event.time)}</time></td>
        <td class="door">${event.door}</td>
        <td><${Badge} label=${label} tone=${tone} /></td>
        ${withPerson && html`<td class="text"><${Who} event=${event} /></td>`}
        <td class="text">${why}${method && html`<small>${method}</small>`}</td>
      </tr>
    `;
  };
  const headings = ["Time", "Door", "Decision", ...(withPerson ? ["Person"] : []), "Why"];
  return html`<${Table} label=${label} headings=${headings}>${events.map(row)}<//>`;
}
