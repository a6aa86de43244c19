// The way from an empty server to its first decision.
import { callAll } from "../lib/api.js";
import { useLoaded } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { Badge } from "./Feedback.js";

export const serves = (door, collection) => door.collections?.includes(collection) ?? true;

export function FirstSteps() {
  const { collection, settings, may } = useSession();
  const doors = useLoaded(() => callAll("ListDoors", "doors"), []).data ?? [];
  const step = (isDone, page, title, text) => html`
    <li>
      ${page ? html`<a href=${linkTo(page)}>${title}</a>` : title}
      ${isDone && html` <${Badge} label="Done" tone="good" />`}
      <small>${text}</small>
    </li>
  `;
  const hasDoor = doors.some((door) => serves(door, collection));
  return html`
    <section class="card stack">
      <h2>No decisions yet</h2>
      <p>When someone comes to a door, the decision and its reason appear here at once.</p>
      <ol class="bullets stack">
        ${step(settings.people > 0, may.addPhotos && "add", "Add a person", "One clear photo is enough.")}
        ${step(hasDoor, may.MANAGE_KEYS && "doors", "Add a door", "It gets a key, and commands that are ready to run.")}
        ${
          may.tryWebcam
            ? step(false, "try", "Try the webcam as a door", "Or run one of the door's commands.")
            : step(false, "", "Stand at the door", "Its decision appears here.")
        }
      </ol>
    </section>
  `;
}
