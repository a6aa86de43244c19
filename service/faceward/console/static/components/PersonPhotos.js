// A person's photos, with the learnt ones marked.
import { call } from "../lib/api.js";
import { enroll, NO_PHOTOS } from "../lib/enroll.js";
import { count, dateAndTime } from "../lib/format.js";
import { useLoaded } from "../lib/hooks.js";
import { html, useSession } from "../lib/ui.js";
import { Ask } from "./Dialog.js";
import { Face } from "./Face.js";
import { Badge, Loaded } from "./Feedback.js";
import { PhotoPicker } from "./PhotoPicker.js";

/** Each look at the pictures is audited, so they are loaded only when they change. */
function Tiles({ who, photoIds, copiesNote, onChange }) {
  const found = useLoaded(() => call("GetPerson", { ...who, includeCrops: true }), photoIds);
  const tile = ({ photoId, crop, learnt, createTime }, index) => html`
    <${Face} key=${photoId} png=${crop} alt="Photo ${index + 1}, of ${dateAndTime(createTime)}">
      ${!crop && "No picture"} ${learnt && html`<${Badge} label="Learnt" tone="info" />`}
      <${Ask}
        class="link"
        label="Erase"
        aria-label="Erase photo ${index + 1}"
        title="Erase this photo?"
        danger
        work=${() => call("DeletePhoto", { ...who, photoId }).then(onChange)}
      >
        <p>${!learnt && "Any learnt photos go with it. "}This cannot be undone.</p>
        ${copiesNote}
      <//>
    <//>
  `;
  return html`<${Loaded} state=${found}>
    ${({ person }) => html`<div class="faces">${person.photos.map(tile)}</div>`}
  <//>`;
}

export function PersonPhotos({ person, onChange }) {
  const { collection, may } = useSession();
  const { personId, photos = [], copiesIn } = person;
  const who = { collection, personId };
  const learnt = photos.filter((photo) => photo.learnt).length;
  const copiesNote = copiesIn && html`<p>They keep their photos in ${copiesIn.join(", ")}.</p>`;

  const add = (replacePhotos) => async (_, form) => {
    const enrollment = await enroll({ ...who, expect: "EXPECT_EXISTING", replacePhotos }, form);
    await onChange();
    const refused = enrollment.photos.find((photo) => photo.reason);
    if (refused) throw new Error(`Not every photo was added. ${refused.detail}`);
  };
  const picker = (form) => html`<${PhotoPicker} form=${form} />`;
  return html`
    <section class="card stack">
      <div class="heading">
        <h2>Photos</h2>
        ${
          may.addPhotos &&
          html`<${Ask}
            label="Add photos"
            title="Add photos"
            confirm="Add"
            initial=${NO_PHOTOS}
            work=${add(false)}
          >
            ${picker}
          <//>`
        }
        ${
          may.addPhotos &&
          may.ERASE &&
          html`<${Ask}
            label="Replace"
            title="Replace all their photos"
            danger
            initial=${NO_PHOTOS}
            work=${add(true)}
          >
            ${(form) => html`
              <p>For photos that show the wrong person. The present ones are erased for good.</p>
              ${copiesNote} ${picker(form)}
            `}
          <//>`
        }
      </div>
      ${
        may.SEE_FACES &&
        html`<${Tiles}
          who=${who}
          photoIds=${photos.map((each) => each.photoId)}
          copiesNote=${copiesNote}
          onChange=${onChange}
        />`
      }
      <p class="faint">
        ${count(photos.length - learnt, "photo")}${" "}
        enrolled${learnt > 0 && `, and ${learnt} learnt from visits`}.
        ${!may.SEE_FACES && " Only an admin can see them."}
      </p>
    </section>
  `;
}
