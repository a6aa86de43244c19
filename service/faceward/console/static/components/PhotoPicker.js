// Gathers a form's photos from the webcam or from files, and says of each whether it can be enrolled.
import { call, randomId } from "../lib/api.js";
import { NO_PHOTOS } from "../lib/enroll.js";
import { base64 } from "../lib/files.js";
import { html, useRef, useSession, useState } from "../lib/ui.js";
import { reasonInWords } from "../lib/words.js";
import { Conflict } from "./Conflict.js";
import { Face } from "./Face.js";
import { Webcam } from "./Webcam.js";

const FAULTS = {
  NOT_THIS_PERSON: "Unlike the other photos",
  ALREADY_ENROLLED: "Already enrolled",
  FACE_TOO_SMALL: "The face is too small",
  NOT_A_PICTURE: "This file is not a picture",
  EMPTY_FILE: "This file is empty",
  DAMAGED_PICTURE: "This file is damaged",
  PICTURE_TOO_LARGE: "This file is too large",
};

/** The `photo` to send and its `thumbnail`, and its `fault` or why it is `unchecked`. */
async function check(collection, blob) {
  try {
    const photo = await base64(blob);
    const found = await call("Quality", { collection, photo, includeThumbnail: true });
    return { photo, thumbnail: found.thumbnail, fault: found.reason };
  } catch (error) {
    return error.reason in FAULTS ? { fault: error.reason } : { unchecked: error.message };
  }
}

function Thumbnail({ picked, mark, onCheck, onRemove }) {
  const reason = picked.fault ?? mark;
  const problem = picked.unchecked ?? (reason && (FAULTS[reason] ?? reasonInWords(reason)));
  const verdict = picked.checking ? "Checking…" : problem || "Good";
  return html`
    <${Face} png=${picked.thumbnail} alt=${picked.blob.name ?? "A photo from the camera"}>
      <span class=${problem ? "refused" : ""}>${verdict}</span>
      ${picked.unchecked && html`<button type="button" class="link" onClick=${onCheck}>Check again</button>`}
      <button type="button" class="link" onClick=${onRemove}>Remove</button>
    <//>
  `;
}

/** The form starts from NO_PHOTOS, and is sent with `enroll`. */
export function PhotoPicker({ form, isVisitor }) {
  const { collection } = useSession();
  const { photos, conflict } = form.values;
  const [cameraOn, setCameraOn] = useState(false);
  const files = useRef();
  const queue = useRef(Promise.resolve()); // one at a time, so that other calls get through

  // What was said and overridden of one set of photos does not hold for another.
  const change = (edit) => form.set((last) => ({ ...NO_PHOTOS, photos: edit(last.photos) }));
  const put = (picked) =>
    change((all) => all.map((each) => (each.id === picked.id ? picked : each)));
  const startCheck = ({ id, blob }) => {
    put({ id, blob, checking: true });
    queue.current = queue.current.then(async () =>
      put({ id, blob, ...(await check(collection, blob)) }),
    );
  };
  const add = (blob) => {
    const picked = { id: randomId(), blob };
    change((all) => [...all, picked]);
    startCheck(picked);
  };
  const addFiles = ({ target }) => {
    [...target.files].forEach(add);
    target.value = "";
  };
  const thumbnail = (picked) => html`
    <${Thumbnail}
      key=${picked.id}
      picked=${picked}
      mark=${conflict?.marks[picked.id]}
      onCheck=${() => startCheck(picked)}
      onRemove=${() => change((all) => all.filter((each) => each.id !== picked.id))}
    />
  `;
  return html`
    <div class="stack">
      <div class="row">
        <button type="button" onClick=${() => setCameraOn(!cameraOn)}>
          ${cameraOn ? "Turn the camera off" : "Use the camera"}
        </button>
        <button type="button" onClick=${() => files.current.click()}>Choose files</button>
        <input
          hidden
          ref=${files}
          type="file"
          accept="image/*,.heic,.heif"
          multiple
          onChange=${addFiles}
        />
      </div>
      ${cameraOn && html`<${Webcam} label="Take photo" onPhoto=${add} />`}
      <div class="faces" aria-live="polite">${photos.map(thumbnail)}</div>
      ${conflict && html`<${Conflict} form=${form} isVisitor=${isVisitor} />`}
    </div>
  `;
}
