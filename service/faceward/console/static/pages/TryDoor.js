import { Badge } from "../components/Feedback.js";
import { PersonLink } from "../components/PersonLink.js";
import { Webcam } from "../components/Webcam.js";
import { call } from "../lib/api.js";
import { base64 } from "../lib/files.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession, useState } from "../lib/ui.js";
import { describe } from "../lib/words.js";

function Answer({ result, person }) {
  const { label, tone, why } = describe(result);
  return html`
    <p>
      <${Badge} label=${label} tone=${tone} /> ${why}
      ${person && html`<${PersonLink} id=${person.personId} name=${person.name} />`}
    </p>
    <p><a href=${linkTo("activity")}>See it under Activity</a></p>
  `;
}

/** It asks with the user's own key, since a door's key would learn this desk as its view. */
export function TryDoor() {
  const { collection } = useSession();
  const [answer, setAnswer] = useState();
  const identify = async (blob) => {
    setAnswer();
    const { result } = await call("Identify", { collection, photo: await base64(blob) });
    const { personId } = result;
    setAnswer({ result, ...(personId && (await call("GetPerson", { collection, personId }))) });
  };
  return html`
    <div class="heading"><h1>Try the webcam as a door</h1></div>
    <p class="faint">
      This opens nothing. A real door also checks that the face is live, and its own groups and
      hours.
    </p>
    <div class="columns">
      <section class="card"><${Webcam} label="Ask who this is" onPhoto=${identify} /></section>
      <section class="card stack" aria-live="polite">
        <h2>The decision</h2>
        ${answer ? html`<${Answer} ...${answer} />` : html`<p class="faint">None yet.</p>`}
      </section>
    </div>
  `;
}
