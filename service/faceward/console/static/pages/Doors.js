import { Ask } from "../components/Dialog.js";
import { DoorCard } from "../components/DoorCard.js";
import { DoorFields, settingsOf, valuesOf } from "../components/DoorFields.js";
import { Secret } from "../components/DoorKey.js";
import { Empty, Loaded, Notice } from "../components/Feedback.js";
import { Input } from "../components/Fields.js";
import { serves } from "../components/FirstSteps.js";
import { call, callAll } from "../lib/api.js";
import { count } from "../lib/format.js";
import { useLoaded, useRefreshed } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession, useState } from "../lib/ui.js";

async function loadDoors(may) {
  const [doors, keys, { doors: traffic = [] }] = await Promise.all([
    callAll("ListDoors", "doors"),
    may.MANAGE_KEYS ? callAll("ListKeys", "keys") : [],
    call("CountEvents"),
  ]);
  return doors.map((door) => ({
    door,
    doorKey: keys.find((each) => each.name === door.name && !each.revokeTime),
    traffic: traffic.find((each) => each.door === door.name),
  }));
}

function AllDoors({ doors, onChange }) {
  const [skipped, setSkipped] = useState();
  const closed = doors.filter((door) => door.closeTime && door.mayClose);
  const names = closed.map((door) => door.name);
  const change = (method, fields) => async () => {
    setSkipped((await call(method, fields)).skipped);
    await onChange();
  };
  return html`
    <${Ask}
      label="Close all doors"
      title="Close all doors?"
      danger
      work=${change("CloseDoors", { all: true })}
    >
      <p>No door, of any collection that your key may use, will admit anyone until it is opened.</p>
    <//>
    ${
      closed.length > 1 &&
      html`<${Ask}
        label="Open all doors"
        title="Open all doors?"
        work=${change("OpenDoors", { names, etags: closed.map((door) => door.etag) })}
      >
        <p>These will admit people as before: ${names.join(", ")}.</p>
      <//>`
    }
    ${skipped && html`<${Notice} tone="bad">Your key may not close ${skipped.join(", ")}. Ask an admin.<//>`}
  `;
}

function AddDoor({ onSecret }) {
  const { collection } = useSession();
  const create = async ({ name, ...values }) => {
    const key = { name: name.trim(), role: "ROLE_DOOR", collections: [collection] };
    const reply = await call("CreateKey", { ...key, ...settingsOf(values) }).catch((error) => {
      if (error.reason !== "KEY_EXISTS") throw error;
      throw new Error(
        "A key has that name already. If you just made it and saw no secret, rotate it.",
      );
    });
    await onSecret(reply);
  };
  return html`
    <${Ask}
      class="primary"
      label="Add a door"
      title="Add a door to ${collection}"
      confirm="Create its key"
      initial=${{ name: "", ...valuesOf({ liveness: true }) }}
      work=${create}
    >
      ${(form) => html`
        <${Input}
          label="Name"
          hint="Letters, digits and hyphens, such as front-door."
          required
          ...${form.field("name")}
        />
        <${DoorFields} form=${form} />
      `}
    <//>
  `;
}

export function Doors() {
  const { collection, may } = useSession();
  const state = useRefreshed(useLoaded(() => loadDoors(may), []));
  const [issued, setIssued] = useState();
  const showSecret = (reply) => {
    setIssued(reply);
    state.reload();
  };
  const all = state.data ?? [];
  // A door whose collection is gone has no page of its own, so it is on every one.
  const shown = all.filter(({ door }) => serves(door, collection) || door.missingCollections);
  const others = all.length - shown.length;
  const card = (each) =>
    html`<${DoorCard}
      key=${each.door.name}
      ...${each}
      onSecret=${showSecret}
      onChange=${state.reload}
    />`;
  const empty = html`<${Empty} title="No doors yet">
    Each door has its own key, which can only ask for decisions. An admin adds one.
  <//>`;
  return html`
    <div class="heading">
      <h1>Doors</h1>
      ${may.tryWebcam && html`<a class="button" href=${linkTo("try")}>Try the webcam</a>`}
      ${all.length > 0 && html`<${AllDoors} doors=${all.map(({ door }) => door)} onChange=${state.reload} />`}
      ${may.MANAGE_KEYS && html`<${AddDoor} onSecret=${showSecret} />`}
    </div>
    <p class="faint">
      The doors of the collection ${collection}, with their figures of the last 24 hours.
      ${others > 0 && ` Other collections have ${count(others, "more door")}.`}
    </p>
    <${Loaded} state=${state}>
      ${() => (shown.length ? html`<div class="columns">${shown.map(card)}</div>` : empty)}
    <//>
    ${issued && html`<${Secret} issued=${issued} collection=${collection} onClose=${() => setIssued()} />`}
  `;
}
