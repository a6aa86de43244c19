// One door: its last day of traffic, its liveness check, and its key.
import { call } from "../lib/api.js";
import { count, dateAndTime, names } from "../lib/format.js";
import { linkTo } from "../lib/routes.js";
import { html, useState } from "../lib/ui.js";
import { DECISIONS, reasonInWords } from "../lib/words.js";
import { Ask } from "./Dialog.js";
import { Badge } from "./Feedback.js";
import { Checkbox, Input } from "./Fields.js";

const PICTURE_PROBLEMS = [
  ...["NO_FACE", "SEVERAL_FACES", "SEVERAL_PEOPLE", "FACE_TOO_SMALL", "FACE_TOO_CLOSE"],
  ...["FACE_TURNED", "BLURRED", "TOO_DARK", "TOO_BRIGHT", "FLAT_PICTURE", "DAMAGED_PICTURE"],
  "POOR_QUALITY",
];

export const DoorFields = ({ values, set }) => html`
  <${Input}
    label="Groups"
    hint="Only their members are let in. Separate them by commas, or leave it empty for everyone."
    value=${values.groups}
    onChange=${(groups) => set({ ...values, groups })}
  />
  <${Checkbox}
    label="Check that the face is live"
    hint="Without this, a photo opens the door. Turn it off only if the camera has its own check."
    checked=${values.liveness}
    onChange=${(liveness) => set({ ...values, liveness })}
  />
`;

function Traffic({ decisions = {}, reasons = {} }) {
  const attacks = reasons.NOT_LIVE ?? 0;
  const figures = [
    [DECISIONS.DECISION_MATCH.label, decisions.MATCH],
    [DECISIONS.DECISION_NO_MATCH.label, (decisions.NO_MATCH ?? 0) + (decisions.AMBIGUOUS ?? 0)],
    ["Bad pictures", (decisions.UNUSABLE ?? 0) - attacks],
    ["Attacks", attacks, attacks ? "refused" : ""],
  ];
  const problems = PICTURE_PROBLEMS.filter((reason) => reasons[reason])
    .sort((a, b) => reasons[b] - reasons[a])
    .map((reason) => `${reasonInWords(reason)} (${reasons[reason].toLocaleString()})`);
  return html`
    <ul class="figures" aria-label="The last 24 hours">
      ${figures.map(
        ([label, number, style]) =>
          html`<li class=${style}><b>${(number ?? 0).toLocaleString()}</b> ${label}</li>`,
      )}
    </ul>
    <p><b>Picture problems:</b> ${problems.join("; ") || "none"}.</p>
  `;
}

function Calibration({ threshold = 0, floor = 0, visits, people }) {
  const level =
    threshold > floor
      ? `Tuned to this camera: the threshold is ${threshold.toFixed(1)}, up from ${floor.toFixed(1)}.`
      : `At the starting threshold of ${floor.toFixed(1)}, which rises as it learns this camera.`;
  const basis = `It rests on ${count(visits, "visit")} by ${count(people, "person", "people")}.`;
  return html`<p><b>Liveness:</b> ${level} ${visits ? basis : ""}</p>`;
}

export function DoorCard({ doorKey, calibration, traffic, onSecret, onChange }) {
  const { name, liveness, groups = [], overlapEndTime } = doorKey;
  const saved = { liveness: Boolean(liveness), groups: groups.join(", ") };
  const [values, setValues] = useState(saved);
  const change = (method, fields) => () => call(method, { name, ...fields }).then(onChange);
  const settings = { liveness: values.liveness, groups: { names: names(values.groups) } };
  const rotate = () => call("RotateKey", { name }).then(onSecret);
  return html`
    <article class="card stack">
      <div class="heading">
        <h2>${name} ${!liveness && html`<${Badge} label="Liveness check off" tone="warn" />`}</h2>
        <a href=${linkTo("activity", { door: name })}>See its activity</a>
      </div>
      <${Traffic} ...${traffic} />
      ${liveness && html`<${Calibration} ...${calibration} />`}
      <p><b>Admits:</b> ${groups.join(", ") || "everyone who may enter"}.</p>
      ${
        new Date(overlapEndTime) > Date.now() &&
        html`<p class="notice plain">
          Its previous secret works until ${dateAndTime(overlapEndTime)}.
        </p>`
      }
      <div class="row">
        <${Ask}
          label="Settings"
          title="Settings of ${name}"
          confirm="Save"
          reset=${() => setValues(saved)}
          work=${change("UpdateKey", settings)}
        >
          <${DoorFields} values=${values} set=${setValues} />
        <//>
        ${
          liveness &&
          html`<${Ask} label="Reset calibration" title="Reset ${name}?" work=${change("ResetDoor")}>
            <p>
              Do this after changing or moving the camera. The door goes back to its starting
              threshold.
            </p>
          <//>`
        }
        <${Ask} label="Rotate key" title="Give ${name} a new secret?" work=${rotate}>
          <p>
            The present secret goes on working for a day, so that you can change it at the door.
          </p>
        <//>
        <${Ask} label="Revoke key" title="Revoke ${name}?" danger work=${change("RevokeKey")}>
          <p>This door will open for nobody until it has a new key. This cannot be undone.</p>
        <//>
      </div>
    </article>
  `;
}
