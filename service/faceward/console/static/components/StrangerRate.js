// The share of strangers who get in, and what each choice of it costs in misses.
import { count, oneIn } from "../lib/format.js";
import { useLoaded } from "../lib/hooks.js";
import { call } from "../lib/api.js";
import { html } from "../lib/ui.js";
import { Ask } from "./Dialog.js";
import { Badge, Facts, Loaded, withCode } from "./Feedback.js";
import { Select } from "./Fields.js";
import { Table } from "./Table.js";

const BASES = {
  MISS_BASIS_VISITS: ({ tries, people }) =>
    `From ${count(tries, "recent visit")} by ${count(people, "person", "people")}. Near misses count until they are dismissed, though some are strangers. Worse misses cannot be counted.`,
  MISS_BASIS_PHOTOS: ({ tries, people }) =>
    `From ${count(tries, "enrolled photo")} of ${count(people, "person", "people")}, each tried against that person's other photos. Doors may miss more, above all people who have one photo.`,
};
const NO_BASIS =
  "This collection's own photos and visits do not show yet what each rate costs. That takes several people with two or more photos each, or kept faces.";

const missed = ({ misses = 0 }, { tries }) =>
  `${misses.toLocaleString()} of ${tries.toLocaleString()} tries (${Math.round((100 * misses) / tries)}%)`;

function Costs({ estimate, strangerRate }) {
  if (!estimate.basis) return html`<p class="faint">${NO_BASIS}</p>`;
  const row = (cost) => html`
    <tr>
      <td>
        ${oneIn(cost.strangerRate)}${" "}
        ${cost.strangerRate === strangerRate && html`<${Badge} label="Now" tone="info" />`}
      </td>
      <td data-label="Missed">${missed(cost, estimate)}</td>
    </tr>
  `;
  return html`
    <${Table}
      label="What each rate costs"
      headings=${["Strangers who get in", "Enrolled people who must try again"]}
    >
      ${estimate.rates.map(row)}
    <//>
    <p class="faint">${BASES[estimate.basis](estimate)}</p>
  `;
}

export function StrangerRate({ settings, update }) {
  const { name, calibration, strangerRate, people } = settings;
  const costs = useLoaded(() => call("EstimateMisses", { collection: name }), [strangerRate]);
  const option = (cost) => {
    const price = costs.data.basis ? `: misses ${missed(cost, costs.data)}` : "";
    return [cost.strangerRate, oneIn(cost.strangerRate) + price];
  };
  const estimate = calibration.estimatedStrangerRate;
  const facts = {
    "Estimated now": estimate
      ? `About ${oneIn(estimate)}`
      : "None, since nobody can be matched yet",
    "With a badge or ID": `At most ${oneIn(settings.verifyRate)}`,
    Enrolled: count(people, "person", "people"),
    "The estimate": withCode(calibration.explanation),
  };
  return html`
    <section class="card stack">
      <div class="heading">
        <h2>Strangers who get in</h2>
        ${
          update &&
          costs.data &&
          html`<${Ask}
            label="Change"
            title="Strangers who get in"
            confirm="Save"
            initial=${{ rate: strangerRate }}
            work=${({ rate }) => update({ strangerRate: Number(rate) })}
          >
            ${({ field }) => html`
              <${Select}
                label="At most"
                hint="The stricter it is, the more often enrolled people have to try again."
                options=${costs.data.rates.map(option)}
                ...${field("rate")}
              />
            `}
          <//>`
        }
      </div>
      <p><span class="large">${oneIn(strangerRate)}</span> tries by strangers, at most</p>
      ${settings.unavailable && html`<p class="notice bad">${withCode(settings.unavailable)}</p>`}
      <${Facts} facts=${facts} />
      <p class="faint">
        This is an estimate. Twins and close relatives can pass as each other.${" "}
        <code>faceward evaluate</code> measures it on your own photos.
      </p>
      <h2>What each rate costs</h2>
      <${Loaded} state=${costs}>
        ${(found) => html`<${Costs} estimate=${found} strangerRate=${strangerRate} />`}
      <//>
    </section>
  `;
}
