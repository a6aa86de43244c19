// An algorithm's synthetic faces at the λ of a slider, each between its two parents.
import { useCall, useSettled } from "../lib/hooks.js";
import { html, useState } from "../lib/ui.js";
import { Face } from "./Face.js";
import { Badge, Loaded } from "./Feedback.js";
import { Input } from "./Fields.js";

const MOST_SHOWN = 2;
const ACCEPTED = "This face is within reach of both people, and more like this one.";
const REJECTIONS = {
  NO_INTERSECTION: "The two people's photos are too far apart to share a face.",
  NEARER_THE_DONOR: "This face would be more like the other person.",
};

function Blend({ face, sources, judged }) {
  const parent = ({ source = 0, personId }) =>
    html`<${Face} png=${sources[source].picture} alt="A real photo"><bdi>${personId}</bdi><//>`;
  const psnr = face.psnrDb === undefined ? "" : `Likeness ${face.psnrDb.toFixed(1)}`;
  const verdict = face.accepted
    ? { label: "Accepted", tone: "good" }
    : { label: "Rejected", tone: "bad" };
  return html`
    <div class="faces">
      ${parent(face.parents[0])}
      <${Face} png=${face.picture} alt="The synthetic face"><b>Synthetic</b> ${psnr}<//>
      ${parent(face.parents[1])}
    </div>
    ${
      judged &&
      html`<p><${Badge} ...${verdict} /> ${REJECTIONS[face.reason] ?? face.detail ?? ACCEPTED}</p>`
    }
  `;
}

export function Blends({ who, algorithm, title, slider, children }) {
  const [lambda, setLambda] = useState(0.5);
  const lambdas = [useSettled(lambda, 80)];
  const made = useCall("Augment", { ...who, [`algorithm${algorithm}`]: { lambdas } });
  const blends = ({ faces = [], sources, detail }) =>
    faces.length
      ? faces
          .slice(0, MOST_SHOWN)
          .map(
            (face) => html`<${Blend} face=${face} sources=${sources} judged=${algorithm === 2} />`,
          )
      : html`<p class="notice plain">${detail}</p>`;
  return html`
    <section class="card stack">
      <h2>${title}</h2>
      <p class="faint">${children}</p>
      <${Input}
        label="${slider} ${lambda.toFixed(2)}"
        type="range"
        min="0.05"
        max="0.95"
        step="0.05"
        value=${lambda}
        onChange=${(value) => setLambda(Number(value))}
      />
      <${Loaded} state=${made}>${blends}<//>
    </section>
  `;
}
