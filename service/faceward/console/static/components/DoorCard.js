// One door: whether it can admit anyone, its last day of traffic, and its liveness check.
import { call } from "../lib/api.js";
import { count, dateAndTime, when } from "../lib/format.js";
import { useLoaded } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { ATTACKS, reasonInWords } from "../lib/words.js";
import { Ask } from "./Dialog.js";
import { MODES } from "./DoorFields.js";
import { DoorKeyActions } from "./DoorKey.js";
import { ActionButton, Badge, Facts, withCode } from "./Feedback.js";

const PICTURE_PROBLEMS = [
  ...["NO_FACE", "SEVERAL_FACES", "FACE_TOO_SMALL", "FACE_TOO_CLOSE", "FACE_TURNED", "BLURRED"],
  ...["TOO_DARK", "TOO_BRIGHT", "FLAT_PICTURE", "DAMAGED_PICTURE", "POOR_QUALITY", "NO_COLOUR"],
];
const VIEWS = {
  VIEW_STATE_KNOWN: "Faces are checked against this camera's usual view.",
  VIEW_STATE_LEARNING: "Still learning this camera. Until then the check is weaker.",
  VIEW_STATE_MOVING: "This camera moves, so it has no usual view, and the check is weaker.",
  VIEW_STATE_CHANGED: "The camera no longer shows its usual view. See if it was turned or covered.",
};

const sum = (counts, names) => names.reduce((total, name) => total + (counts[name] ?? 0), 0);

function Traffic({ decisions = {}, reasons = {} }) {
  const attacks = sum(reasons, ATTACKS);
  const figures = [
    ["Matched", decisions.MATCH ?? 0],
    ["Refused", sum(decisions, ["NO_MATCH", "AMBIGUOUS"])],
    ["Bad pictures", sum(reasons, PICTURE_PROBLEMS)],
    ["Attacks", attacks, attacks ? "refused" : ""],
  ];
  return html`
    <ul class="figures" aria-label="The last 24 hours">
      ${figures.map(
        ([label, number, style]) =>
          html`<li class=${style}><b>${number.toLocaleString()}</b> ${label}</li>`,
      )}
    </ul>
  `;
}

const pictureProblems = (reasons = {}) =>
  PICTURE_PROBLEMS.filter((reason) => reasons[reason])
    .sort((a, b) => reasons[b] - reasons[a])
    .map((reason) => `${reasonInWords(reason)} (${reasons[reason].toLocaleString()})`)
    .join("; ");

function View({ door: { name, view, updateTime } }) {
  const { data } = useLoaded(() => call("GetDoorView", { name }), [view, updateTime]);
  return (
    data &&
    html`<img class="view" src="data:image/png;base64,${data.picture}" alt="The view of ${name}" />`
  );
}

function badgesOf(door) {
  const [isOffline, isChecked] = [door.watcher && !door.watcher.online, door.liveness];
  return [
    door.closed && ["Closed", "bad"],
    door.reason === "OUTSIDE_HOURS" && ["Outside its hours", "plain"],
    door.missingCollections && ["Collection missing", "bad"],
    isOffline && ["Offline", "bad"],
    !isChecked && ["Liveness check off", "warn"],
    isChecked && door.view === "VIEW_STATE_CHANGED" && ["View changed", "bad"],
    isChecked &&
      ["VIEW_STATE_LEARNING", "VIEW_STATE_MOVING"].includes(door.view) && ["Weaker check", "warn"],
  ].filter(Boolean);
}

function warningsOf({ problem, missingCollections, emptyGroups, watcher }) {
  return [
    problem,
    missingCollections &&
      `It can let nobody in from ${missingCollections.join(", ")}: there is no such collection.`,
    emptyGroups && `Nobody is in ${emptyGroups.join(", ")}. Check the spelling.`,
    watcher?.problem && `Its watcher is offline: ${watcher.problem}`,
  ].filter(Boolean);
}

function OpenOrClose({ door: { name, etag, closeTime }, onChange }) {
  const close = () => call("CloseDoors", { names: [name] }).then(onChange);
  const open = () => call("OpenDoors", { names: [name], etags: [etag] }).then(onChange);
  if (!closeTime) return html`<${ActionButton} work=${close}>Close the door<//>`;
  return html`<${Ask} label="Open the door" title="Open ${name} again?" work=${open}>
    <p>It was closed at ${dateAndTime(closeTime)}. It will admit people as before.</p>
  <//>`;
}

export function DoorCard({ door, doorKey, traffic, onSecret, onChange }) {
  const { may } = useSession();
  const { name, watcher, visits } = door;
  const hasView = door.liveness && ["VIEW_STATE_KNOWN", "VIEW_STATE_CHANGED"].includes(door.view);
  const seen = (time) => watcher && (time ? `Last seen ${when(time)}` : "Never seen");
  const learnt = visits
    ? ` It has learnt from ${count(visits, "visit")} by ${count(door.people, "person", "people")}.`
    : "";
  const overlapEnd = new Date(doorKey?.overlapEndTime);
  const facts = {
    Collection: door.collections?.join(", ") ?? "All",
    Admits: door.groups?.join(", ") ?? "Everyone who may enter",
    "Asks for": MODES[door.mode],
    Hours:
      door.hours && [...door.hours, `in ${door.timeZone}`].map((line) => html`<div>${line}</div>`),
    Holidays: door.holidays?.join(", "),
    Watcher: seen(watcher?.seenTime),
    Camera: seen(watcher?.cameraSeenTime),
    Liveness: door.liveness && `${VIEWS[door.view] ?? VIEWS.VIEW_STATE_LEARNING}${learnt}`,
    View: hasView && may.MANAGE_KEYS && html`<${View} door=${door} />`,
    "Bad pictures": pictureProblems(traffic?.reasons),
    Key: overlapEnd > Date.now() && `A previous secret works until ${dateAndTime(overlapEnd)}.`,
  };
  return html`
    <article class="card stack">
      <div class="heading">
        <h2>
          ${name}${" "}
          ${badgesOf(door).map(([label, tone]) => html`<${Badge} label=${label} tone=${tone} />`)}
        </h2>
        <a href=${linkTo("activity", { door: name })}>See its activity</a>
      </div>
      ${warningsOf(door).map((warning) => html`<p class="notice warn">${withCode(warning)}</p>`)}
      <${Traffic} ...${traffic} />
      <${Facts} facts=${facts} />
      <div class="row">
        ${door.mayClose && html`<${OpenOrClose} door=${door} onChange=${onChange} />`}
        ${may.MANAGE_KEYS && html`<${DoorKeyActions} door=${door} onSecret=${onSecret} onChange=${onChange} />`}
      </div>
    </article>
  `;
}
