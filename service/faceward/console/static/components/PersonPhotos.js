// A person's photos, with the learnt ones marked.
import { call } from "../lib/api.js";
import { count, dateAndTime } from "../lib/format.js";
import { html, useSession, useState } from "../lib/ui.js";
import { Ask } from "./Dialog.js";
import { Face } from "./Face.js";
import { Badge } from "./Feedback.js";
import { PhotoPicker, usablePhotos } from "./PhotoPicker.js";

export function PersonPhotos({ person, onChange }) {
  const { collection, may } = useSession();
  const [chosen, setChosen] = useState([]);
  const who = { collection, personId: person.personId };
  const learnt = person.photos.filter((photo) => photo.learnt).length;

  const add = async () => {
    await call("GetPerson", who); // If they were erased meanwhile, Enroll would create them anew.
    const { enrollment } = await call("Enroll", { ...who, photos: usablePhotos(chosen) });
    setChosen([]);
    onChange();
    const refused = enrollment.photos.find((photo) => photo.reason);
    if (refused) throw new Error(`Not every photo was added. ${refused.detail}`);
  };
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
        <p>This cannot be undone.</p>
      <//>
    <//>
  `;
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
            reset=${() => setChosen([])}
            work=${add}
          >
            <${PhotoPicker} photos=${chosen} setPhotos=${setChosen} />
          <//>`
        }
      </div>
      ${may.seeFaces && html`<div class="faces">${person.photos.map(tile)}</div>`}
      <p class="faint">
        ${count(person.photos.length - learnt, "photo")} enrolled, and ${learnt || "none"} learnt
        from visits. ${!may.seeFaces && "Only an admin can see them."}
      </p>
    </section>
  `;
}
