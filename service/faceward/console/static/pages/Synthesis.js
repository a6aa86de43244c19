import { Blends } from "../components/Blends.js";
import { Empty, Loaded, More } from "../components/Feedback.js";
import { Input, Select } from "../components/Fields.js";
import { PersonLink } from "../components/PersonLink.js";
import { SpanningTrees } from "../components/SpanningTrees.js";
import { useCall, usePages, useSettled } from "../lib/hooks.js";
import { useAddressValues } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";

const CHOICES = 200;

function Sets({ who }) {
  const entry = (whose, { personId, radius = 0 }) =>
    html`<li class=${whose}><${PersonLink} id=${personId} />: varies by ${radius.toFixed(2)}</li>`;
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
      <h2>Their photos, beside those of the most similar person</h2>
      <p class="faint">
        Each dot is a photo, and a shorter line joins two that are more alike. The shaded circles
        show how far their face is taken to vary: as far as their longest line.
      </p>
      <${Loaded} state=${useCall("GetSpanningTrees", who)}>${drawing}<//>
    </section>
  `;
}

export function Synthesis() {
  const { collection } = useSession();
  const { values, set, field } = useAddressValues("search", "id");
  const query = useSettled(values.search.trim());
  const found = usePages("ListPeople", "people", { collection, query, pageSize: CHOICES });
  const personId = values.id || found.items[0]?.personId;
  const choices = new Map(personId && [[personId, personId]]);
  for (const { personId: id, name } of found.items) choices.set(id, name ? `${name} (${id})` : id);
  const who = { collection, personId };

  const empty = query
    ? html`<${Empty} title="Nobody was found">Try the start of their name or their ID.<//>`
    : html`<${Empty} title="Nobody is enrolled yet">
        Add two people with a few photos each, to see faces made from them.
      <//>`;
  const sections = () => html`
    <${Sets} who=${who} />
    <div class="columns">
      <${Blends}
        who=${who}
        algorithm=${1}
        title="Between two of their photos"
        slider="Share of the left photo:"
      >
        The papers' Algorithm 1. A higher likeness (PSNR) means closer to the left photo.
      <//>
      <${Blends} who=${who} algorithm=${2} title="Towards the most similar person" slider="Step:">
        The papers' Algorithm 2. It blends two people, so it is never stored.
      <//>
    </div>
  `;
  return html`
    <div class="heading"><h1>Synthesis</h1></div>
    <p class="faint">
      This page shows how Faceward can make new faces from the few photos that a person has, by
      Datta and Murthy's method. It is for study: doors do not need it, and it stores nothing by
      itself.
    </p>
    <div class="filters" role="search">
      <${Input}
        label="Search by name or ID"
        type="search"
        value=${values.search}
        onChange=${(search) => set({ search, id: "" })}
      />
      <${Select} label="Person" options=${[...choices]} ...${field("id")} value=${personId} />
      <${More} list=${found} />
    </div>
    <${Loaded} state=${found}>${() => (personId ? sections() : empty)}<//>
  `;
}
