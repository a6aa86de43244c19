import { Ask } from "../components/Dialog.js";
import { EventFace, Face } from "../components/Face.js";
import { ActionButton, Empty, Loaded, More } from "../components/Feedback.js";
import { PersonLink } from "../components/PersonLink.js";
import { PersonStatus } from "../components/PersonStatus.js";
import { call } from "../lib/api.js";
import { count, when } from "../lib/format.js";
import { useCall, usePages, useRefreshed } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { claimInWords } from "../lib/words.js";

const FACES_A_PAGE = 8;
const TRIES_SHOWN = 4;
const PHOTOS_SHOWN = 3;

const review = ({ eventId }, verdict) =>
  call("ReviewEvent", { eventId, review: `REVIEW_${verdict}` });

function Candidate({ event }) {
  const asked = { collection: event.collection, personId: event.candidate, includeCrops: true };
  const person = useCall("GetPerson", asked).data?.person;
  const enrolled = (person?.photos ?? []).filter((photo) => !photo.learnt).slice(0, PHOTOS_SHOWN);
  return html`
    <div class="stack">
      <p>
        Enrolled as <${PersonLink} id=${event.candidate} name=${event.name} />
        ${person?.barredReason && html` <${PersonStatus} person=${person} />`}
      </p>
      ${event.onlyClaimed && html`<p class="notice warn">${claimInWords(event)}</p>`}
      <div class="faces">
        ${enrolled.map((photo) => html`<${Face} png=${photo.crop} alt="An enrolled photo" />`)}
      </div>
    </div>
  `;
}

/** It asks first, since a stranger who looks like the candidate is listed as a miss too. */
const Confirm = ({ miss, work }) => html`
  <${Ask} label="Yes, add this photo" title="Add this photo?" confirm="Add" work=${work}>
    <div class="columns">
      <${EventFace} event=${miss}>At the door<//>
      <${Candidate} event=${miss} />
    </div>
    <p>Doors will then take this face for <bdi>${miss.name || miss.candidate}</bdi>.</p>
  <//>
`;

/** One face's tries. A confirmation enrolls the first one shown, and no other. */
function Tries({ events, onDone }) {
  const known = events.filter((event) => event.stillEnrolled);
  const miss = known.find((event) => event.reason === "NEAR_MISS");
  const main = miss ?? known[0] ?? events[0];
  const others = events.filter((event) => event !== main);
  const dismiss = async (which) => {
    for (const event of which) {
      await review(event, "DISMISSED").catch((error) => {
        if (error.reason !== "FACE_NOT_KEPT") throw error;
      });
    }
    await onDone();
  };
  const confirm = () => review(miss, "CONFIRMED").then(() => dismiss(others));
  const tile = (event) => html`
    <${EventFace} key=${event.eventId} event=${event}>${when(event.time)}<br />${event.door}<//>
  `;
  return html`
    <article class="card stack">
      <div class="heading">
        <h2>${main.stillEnrolled ? "Is this the same person?" : "A stranger"}</h2>
        ${miss && html`<${Confirm} miss=${miss} work=${confirm} />`}
        <${ActionButton} work=${() => dismiss(events)}>Dismiss<//>
      </div>
      <div class="columns">
        <div class="stack">
          <p>At the door: ${count(events.length, "try", "tries")}</p>
          <div class="faces">${[main, ...others].slice(0, TRIES_SHOWN).map(tile)}</div>
        </div>
        ${main.stillEnrolled && html`<${Candidate} key=${main.candidate} event=${main} />`}
      </div>
    </article>
  `;
}

export function Review() {
  const { collection, settings } = useSession();
  const days = settings.keepFacesDays;
  const list = useRefreshed(usePages("ListTries", "tries", { collection, pageSize: FACES_A_PAGE }));
  const empty = days
    ? html`<${Empty} title="Nothing to review">
        Faces that the doors do not recognise appear here, and are kept for ${count(days, "day")}.
      <//>`
    : html`<${Empty} title="Faces at the door are not kept">
        To compare misses with the enrolled photos, turn that on under${" "}
        <a href=${linkTo("accuracy")}>Accuracy</a>.
      <//>`;
  const card = ({ events }) =>
    html`<${Tries} key=${events.at(-1).eventId} events=${events} onDone=${list.reload} />`;
  return html`
    <div class="heading"><h1>Review</h1></div>
    <p class="faint">
      Faces that were not recognised, with each face's tries together. Confirm a miss only if you
      are sure: that face will then open doors. Dismissing erases the faces.
    </p>
    <${Loaded} state=${list}>${() => (list.items.length ? list.items.map(card) : empty)}<//>
    <${More} list=${list} />
  `;
}
