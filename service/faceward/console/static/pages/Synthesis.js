import { Blends } from "../components/Blends.js";
import { Empty, Loaded } from "../components/Feedback.js";
import { Input, Select } from "../components/Fields.js";
import { PersonLink } from "../components/PersonLink.js";
import { SpanningTrees } from "../components/SpanningTrees.js";
import { useCall, useSettled } from "../lib/hooks.js";
import { html, useSession, useState } from "../lib/ui.js";

const CHOICES = 30;

function Sets({ who }) {
  const entry = (whose, { personId, radius = 0 }) =>
    html`<li class=${whose}><${PersonLink} id=${personId} />: radius ${radius.toFixed(2)}</li>`;
  const drawing = (trees) => html`
    <${SpanningTrees} ...${trees} />
    <ul class="legend">
      ${entry("own", trees.person)}
      ${
        trees.nearest &&
        html`${entry("other", trees.nearest)}
          <li class="gap">
            Between their nearest photos: ${(trees.intersection.distance ?? 0).toFixed(2)}
          </li>`
      }
    </ul>
  `;
  return html`
    <section class="card stack">
      <h2>Their set, beside the nearest other person's</h2>
      <p class="faint">
        Each dot is a photo, and the lines are the shortest that join them all. The longest line is
        the radius of the balls that make up the person's set. Lengths are true; angles are not.
      </p>
      <${Loaded} state=${useCall("GetSpanningTrees", who)}>${drawing}<//>
    </section>
  `;
}

export function Synthesis({ id }) {
  const { collection } = useSession();
  const [typed, setTyped] = useState(id ?? "");
  const [chosen, choose] = useState(id);
  const query = useSettled(typed.trim());
  const found = useCall("ListPeople", { collection, query, pageSize: CHOICES });
  const people = found.data?.people ?? [];
  const personId = (people.find((person) => person.personId === chosen) ?? people[0])?.personId;
  const who = { collection, personId };

  const empty = query
    ? html`<${Empty} title="Nobody was found">Try the start of their name or their ID.<//>`
    : html`<${Empty} title="Nobody is enrolled yet">
        Add two people with a few photos each, to see faces made from them.
      <//>`;
  const sections = () => html`
    <${Sets} who=${who} />
    <div class="columns">
      <${Blends} who=${who} algorithm=${1} title="Algorithm 1: within the person" slider="λ =">
        A new face between two of their photos. A higher PSNR means closer to the left one.
      <//>
      <${Blends}
        who=${who}
        algorithm=${2}
        title="Algorithm 2: towards the nearest other"
        slider="Step"
      >
        A face where the two sets intersect. It is a morph of two people, so it is never stored.
      <//>
    </div>
  `;
  return html`
    <div class="heading"><h1>Synthesis</h1></div>
    <p class="faint">
      Datta and Murthy's method makes new faces from a person's photos. Nothing here is stored.
    </p>
    <div class="filters" role="search">
      <${Input} label="Search by name or ID" type="search" value=${typed} onChange=${setTyped} />
      <${Select}
        label="Person"
        value=${personId}
        options=${people.map((each) => [each.personId, each.name || each.personId])}
        onChange=${choose}
      />
    </div>
    <${Loaded} state=${found}>${() => (personId ? sections() : empty)}<//>
  `;
}
