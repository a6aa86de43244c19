// The camera's picture, with the server's advice on it as it changes.
import { call } from "../lib/api.js";
import { base64 } from "../lib/files.js";
import { html, useEffect, useLocked, useRef, useSession, useState } from "../lib/ui.js";
import { ActionButton, Notice, Problem } from "./Feedback.js";

const ADVICE_PAUSE_MS = 400;

/** Whether the server would enroll the picture, and else what to do about it. */
async function judge(collection, blob) {
  const quality = await call("Quality", { collection, photo: await base64(blob) });
  const advice = quality.measures?.find((measure) => !measure.acceptable)?.advice;
  const sentence = advice ? `${advice[0].toUpperCase()}${advice.slice(1)}` : quality.detail;
  return { usable: quality.usable !== false, advice: sentence };
}

function snapshot(video) {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 });
}

async function openCamera() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the camera only on HTTPS or localhost.");
  }
  const video = { facingMode: "user", width: { ideal: 1280 }, height: { ideal: 720 } };
  return navigator.mediaDevices.getUserMedia({ video }).catch((error) => {
    throw new Error(`The camera cannot be used (${error.message}).`);
  });
}

export function Webcam({ label, onPhoto }) {
  const { collection } = useSession();
  const video = useRef();
  const [verdict, setVerdict] = useState();
  const [error, setError] = useState();
  const locked = useLocked();

  useEffect(() => {
    if (locked) return;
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
    opening.then(advise).catch((failure) => running && setError(failure));
    return () => {
      running = false;
      opening.then(
        (stream) => stream.getTracks().forEach((track) => track.stop()),
        () => {},
      );
    };
  }, [collection, locked]);

  if (error) return html`<${Problem} error=${error} />`;
  const advice = verdict?.usable ? "That looks good." : (verdict?.advice ?? "Starting the camera…");
  return html`
    <div class="stack">
      <video class="webcam" ref=${video} muted playsinline aria-label="The camera's picture" />
      <${Notice} tone=${verdict?.usable ? "good" : "warn"}>${advice}<//>
      <div class="row">
        <${ActionButton}
          disabled=${!verdict?.usable}
          work=${() => snapshot(video.current).then(onPhoto)}
        >
          ${label}
        <//>
      </div>
    </div>
  `;
}
