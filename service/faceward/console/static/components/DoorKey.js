// What an admin does with a door's key, and the secret that is shown once.
import { call } from "../lib/api.js";
import { html, useRef } from "../lib/ui.js";
import { Ask, Dialog } from "./Dialog.js";
import { DoorFields, settingsOf, valuesOf } from "./DoorFields.js";
import { ActionButton } from "./Feedback.js";
import { Checkbox } from "./Fields.js";

const LOOPBACK = ["127.0.0.1", "localhost", "[::1]"];
const UNCONFIRMED_ROTATION =
  "No new secret came back, but the key may have been rotated, and its old secret may have " +
  "ended or be about to. Rotate it again to get a secret that works.";

const Copyable = ({ label, text, kind = "" }) => html`
  <div class="field">
    <div class="heading">
      <b>${label}</b>
      ${
        navigator.clipboard &&
        html`<${ActionButton}
          kind="link"
          aria-label="Copy: ${label}"
          work=${() => navigator.clipboard.writeText(text)}
        >
          Copy
        <//>`
      }
    </div>
    <code class="copyable ${kind}">${text}</code>
  </div>
`;

export function Secret({ issued: { key, secret, grpcPort }, collection, onClose }) {
  const byBadge = key.mode === "MODE_BADGE_AND_FACE";
  const route = `${byBadge ? "verify?badge=NUMBER&" : "identify?"}collection=${collection}`;
  const curl = `curl -H "Authorization: Bearer ${secret}" --data-binary @frame.jpg "${location.origin}/v1/${route}"`;
  const watch = [
    `FACEWARD_API_KEY=${secret} faceward watch rtsp://CAMERA/stream --collection ${collection}`,
    byBadge && "--mqtt mqtt://BROKER --badge-topic TOPIC",
    `--target ${location.hostname}:${grpcPort}`,
    (location.protocol === "https:" || !LOOPBACK.includes(location.hostname)) && "--tls-ca ca.crt",
  ]
    .filter(Boolean)
    .join(" ");
  const content = (close) => html`
    <div class="stack">
      <p>Give it to the door or its camera watcher now. It cannot be shown again.</p>
      <${Copyable} label="The secret" text=${secret} kind="secret" />
      <${Copyable} label="Ask about one picture" text=${curl} />
      <${Copyable} label="Watch a camera" text=${watch} />
      <div class="row"><button class="primary" onClick=${close}>Done</button></div>
    </div>
  `;
  return html`<${Dialog} title="The secret of ${key.name}" onClose=${onClose}>${content}<//>`;
}

export function DoorKeyActions({ door, onSecret, onChange }) {
  const { name, etag } = door;
  const change = (method, fields) => call(method, { name, ...fields }).then(onChange);
  const save = (values) => {
    const { groups, hours, holidays, ...others } = settingsOf(values);
    const lists = {
      groups: { names: groups },
      hours: { lines: hours },
      holidays: { lines: holidays },
    };
    return change("UpdateKey", { ...others, ...lists, etag });
  };
  // A rotation whose reply was lost has outdated the etag, which must not stop the next try.
  const unconfirmed = useRef();
  const rotate = async ({ leaked }) => {
    const expected = unconfirmed.current === etag ? undefined : etag;
    const asked = { name, etag: expected, overlap: leaked ? "0s" : undefined };
    const reply = await call("RotateKey", asked).catch((error) => {
      if (error.reason !== "UNAVAILABLE") throw error;
      unconfirmed.current = etag;
      throw new Error(UNCONFIRMED_ROTATION);
    });
    unconfirmed.current = undefined;
    onSecret(reply);
  };
  return html`
    <${Ask}
      label="Settings"
      title="Settings of ${name}"
      confirm="Save"
      initial=${valuesOf(door)}
      work=${save}
    >
      ${(form) => html`<${DoorFields} form=${form} />`}
    <//>
    ${
      door.liveness &&
      html`<${Ask}
        label="Relearn the camera"
        title="Relearn ${name}?"
        work=${() => change("ResetDoor")}
      >
        <p>
          Do this after changing or moving the camera, or if a door without a view often refuses
          real people. The door forgets its view and its thresholds, and its liveness check is
          weaker until it has learnt new ones.
        </p>
      <//>`
    }
    <${Ask} label="Rotate key" title="Give ${name} a new secret?" work=${rotate}>
      ${({ field }) => html`
        <p>The present secret goes on working for a day, so that you can change it at the door.</p>
        <${Checkbox}
          label="It has leaked: end it at once"
          hint="The door then opens for nobody until it has the new secret."
          ...${field("leaked")}
        />
      `}
    <//>
    <${Ask}
      label="Revoke key"
      title="Revoke ${name}?"
      danger
      work=${() => change("RevokeKey", { etag })}
    >
      <p>This door will open for nobody until it has a new key. This cannot be undone.</p>
    <//>
  `;
}
