import { Ask, Dialog } from "../components/Dialog.js";
import { DoorCard, DoorFields } from "../components/DoorCard.js";
import { ActionButton, Empty, Loaded } from "../components/Feedback.js";
import { Input } from "../components/Fields.js";
import { call, callAll } from "../lib/api.js";
import { names } from "../lib/format.js";
import { useLoaded } from "../lib/hooks.js";
import { html, useSession, useState } from "../lib/ui.js";

const NEW_DOOR = { name: "", groups: "", liveness: true };

async function loadDoors() {
  const [keys, calibrations, { doors: traffic = [] }] = await Promise.all([
    callAll("ListKeys", "keys"),
    callAll("ListDoors", "doors"),
    call("CountEvents"),
  ]);
  return keys
    .filter((key) => key.role === "ROLE_DOOR" && !key.revokeTime)
    .map((doorKey) => ({
      doorKey,
      calibration: calibrations.find((each) => each.name === doorKey.name),
      traffic: traffic.find((each) => each.door === doorKey.name),
    }));
}

function Secret({ issued, onClose }) {
  const content = (close) => html`
    <div class="stack">
      <p>Give it to the door or its camera watcher now. It cannot be shown again.</p>
      <code class="secret">${issued.secret}</code>
      <div class="row">
        ${
          navigator.clipboard &&
          html`<${ActionButton} work=${() => navigator.clipboard.writeText(issued.secret)}>Copy<//>`
        }
        <button class="primary" onClick=${close}>Done</button>
      </div>
    </div>
  `;
  return html`<${Dialog} title="The secret of ${issued.key.name}" onClose=${onClose}
    >${content}<//
  >`;
}

export function Doors() {
  const { collection } = useSession();
  const doors = useLoaded(loadDoors, []);
  const [values, setValues] = useState(NEW_DOOR);
  const [issued, setIssued] = useState();
  const showSecret = (reply) => {
    setIssued(reply);
    doors.reload();
  };
  const create = async () => {
    const { name, groups, liveness } = values;
    const key = {
      name,
      role: "ROLE_DOOR",
      collections: [collection],
      groups: names(groups),
      liveness,
    };
    showSecret(await call("CreateKey", key));
  };
  const card = (door) =>
    html`<${DoorCard}
      key=${door.doorKey.name}
      ...${door}
      onSecret=${showSecret}
      onChange=${doors.reload}
    />`;
  const empty = html`<${Empty} title="No doors yet">
    Each door has its own key, which can only ask for decisions. Add one to begin.
  <//>`;
  return html`
    <div class="heading">
      <h1>Doors</h1>
      <${Ask}
        class="primary"
        label="Add a door"
        title="Add a door"
        confirm="Create its key"
        reset=${() => setValues(NEW_DOOR)}
        work=${create}
      >
        <${Input}
          label="Name"
          hint="Letters, digits and hyphens, such as front-door."
          required
          value=${values.name}
          onChange=${(name) => setValues({ ...values, name })}
        />
        <${DoorFields} values=${values} set=${setValues} />
      <//>
    </div>
    <p class="faint">The figures are of the last 24 hours.</p>
    <${Loaded} state=${doors}>
      ${(found) => (found.length ? html`<div class="columns">${found.map(card)}</div>` : empty)}
    <//>
    ${issued && html`<${Secret} issued=${issued} onClose=${() => setIssued()} />`}
  `;
}
