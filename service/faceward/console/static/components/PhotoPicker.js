// Gathers photos from the webcam or from files, and says of each whether it can be enrolled.
import { html, useEffect, useRef, useSession, useState } from "../lib/ui.js";
import { judge, Webcam } from "./Webcam.js";

/** The photos to send. It throws if there is none. */
export function usablePhotos(photos) {
  const usable = photos.filter((each) => each.usable).map((each) => each.photo);
  if (!usable.length) throw new Error("Add at least one good photo of their face.");
  return usable;
}

function Thumbnail({ picked, onRemove }) {
  const [address] = useState(() => URL.createObjectURL(picked.blob));
  useEffect(() => () => URL.revokeObjectURL(address), []);
  return html`
    <figure class="face">
      <img src=${address} alt="A chosen photo" />
      <figcaption>
        <span class=${picked.usable ? "" : "refused"}
          >${picked.usable ? "Good" : picked.advice}</span
        >
        <button type="button" class="link" onClick=${onRemove}>Remove</button>
      </figcaption>
    </figure>
  `;
}

export function PhotoPicker({ photos, setPhotos }) {
  const { collection } = useSession();
  const [cameraOn, setCameraOn] = useState(false);
  const files = useRef();
  const add = async (blob) => {
    const verdict = await judge(collection, blob).catch((error) => ({ advice: error.message }));
    setPhotos((earlier) => [...earlier, { blob, ...verdict }]);
  };
  const addFiles = async ({ target }) => {
    for (const file of [...target.files]) await add(file);
    target.value = "";
  };
  const thumbnail = (picked) => {
    const remove = () => setPhotos((earlier) => earlier.filter((each) => each !== picked));
    return html`<${Thumbnail} key=${picked.blob} picked=${picked} onRemove=${remove} />`;
  };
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
          accept="image/*,.heic"
          multiple
          onChange=${addFiles}
        />
      </div>
      ${cameraOn && html`<${Webcam} onPhoto=${add} />`}
      <div class="faces" aria-live="polite">${photos.map(thumbnail)}</div>
    </div>
  `;
}
