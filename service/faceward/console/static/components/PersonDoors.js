// Which doors admit a person now, and why the others do not.
import { html } from "../lib/ui.js";
import { reasonInWords } from "../lib/words.js";
import { Badge, Facts } from "./Feedback.js";

export const admits = (admission) => admission.admits && !admission.lacksBadge;

export const whyNot = ({ reason }) =>
  reason ? reasonInWords(reason) : "The door asks for a badge, and they have none";

export function PersonDoors({ person: { doors = [], bannedAs } }) {
  const answer = (admission) =>
    admits(admission)
      ? html`<${Badge} label="Admits them" tone="good" />`
      : html`<${Badge} label="No" tone="plain" /> ${whyNot(admission)}`;
  return html`
    <section class="card stack">
      <h2>Doors, as of now</h2>
      ${!doors.some(admits) && html`<p class="notice warn">No door admits them now.</p>`}
      ${bannedAs && html`<p>Doors take their face for <bdi>${bannedAs}</bdi>, who is banned.</p>`}
      <${Facts} facts=${Object.fromEntries(doors.map((each) => [each.door, answer(each)]))} />
    </section>
  `;
}
