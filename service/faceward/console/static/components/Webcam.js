// The camera's picture, with the server's advice on it as it changes.
import { call } from "../lib/api.js";
import { base64 } from "../lib/files.js";
import { html, useEffect, useRef, useSession, useState } from "../lib/ui.js";
import { Problem } from "./Feedback.js";

const ADVICE_PAUSE_MS = 400;

/** Whether the server would enroll the photo, and else what to do about it. */
export async function judge(collection, blob) {
  const photo = await base64(blob);
  const quality = await call("Quality", { collection, photo });
  const advice = quality.measures?.find((measure) => !measure.acceptable)?.advice;
  const sentence = advice ? `${advice[0].toUpperCase()}${advice.slice(1)}` : quality.detail;
  return { photo, usable: quality.usable !== false, advice: sentence };
}

function snapshot(video) {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}

async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only on HTTPS or localhost. Choose files instead.");
  }
  const video = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 } };
  return navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(`The camera cannot be used (${error.message}). Choose files instead.`);
  });
}

export function Webcam({ onPhoto }) {
  const { collection } = useSession();
  const video = useRef();
  const [verdict, setVerdict] = useState();
  const [error, setError] = useState();

  useEffect(() => {
    let running = true;
    const opening = openCamera();
    const advise = async (stream) => {
      if (!running) return;
      video.current.srcObject = stream;
      await video.current.play();
      while (running) {
        const judging = snapshot(video.current).then((blob) => judge(collection, blob));
        setVerdict(await judging.catch((refusal) => ({ advice: refusal.message })));
        await new Promise((resolve) => setTimeout(resolve, ADVICE_PAUSE_MS));
      }
    };
    opening.then(advise).catch(setError);
    return () => {
      running = false;
      opening.then(
        (stream) => stream.getTracks().forEach((track) => track.stop()),
        () => {},
      );
    };
  }, [collection]);

  if (error) return html`<${Problem} error=${error} />`;
  const advice = verdict?.usable ? "That looks good." : (verdict?.advice ?? "Starting the camera…");
  return html`
    <div class="stack">
      <video class="webcam" ref=${video} muted playsinline aria-label="The camera's picture" />
      <p class="notice ${verdict?.usable ? "good" : "warn"}" role="status">${advice}</p>
      <div class="row">
        <button
          type="button"
          disabled=${!verdict?.usable}
          onClick=${() => snapshot(video.current).then(onPhoto)}
        >
          Take photo
        </button>
      </div>
    </div>
  `;
}
