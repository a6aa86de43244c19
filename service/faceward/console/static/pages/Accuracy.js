import { Ask } from "../components/Dialog.js";
import { OnOrOff } from "../components/Feedback.js";
import { Input } from "../components/Fields.js";
import { StrangerRate } from "../components/StrangerRate.js";
import { call } from "../lib/api.js";
import { count } from "../lib/format.js";
import { html, useSession } from "../lib/ui.js";

const USUAL_DAYS = 7;

function Learning({ settings: { learn, name }, update }) {
  const forget = () => call("DeleteLearntPhotos", { collection: name });
  const label = learn ? "Turn learning off" : "Turn learning on";
  return html`
    <section class="card stack">
      <h2>Learning from visits <${OnOrOff} on=${learn} /></h2>
      <p>
        A few clear, live pictures from the doors join each person's photos, so that they are missed
        less often. The enrolled photos always stay.
      </p>
      ${
        update &&
        html`<div class="row">
          <${Ask} label=${label} title="${label}?" work=${() => update({ learn: !learn })}>
            <p>
              ${
                learn
                  ? "The photos learnt so far stay until you erase them."
                  : "This stores new pictures of people. Check that their consent covers it."
              }
            </p>
          <//>
          <${Ask}
            label="Erase learnt photos"
            title="Erase all learnt photos?"
            danger
            work=${forget}
          >
            <p>Everyone keeps their enrolled photos. This cannot be undone.</p>
          <//>
        </div>`
      }
    </section>
  `;
}

function KeptFaces({ settings: { keepFacesDays = 0 }, update }) {
  return html`
    <section class="card stack">
      <h2>Keeping faces seen at doors <${OnOrOff} on=${keepFacesDays} /></h2>
      <p>
        ${
          keepFacesDays
            ? `Each decision keeps its face, encrypted, for ${count(keepFacesDays, "day")}.`
            : "Decisions keep no picture."
        }${" "}
        With the faces, an admin can review misses, and see a stranger's repeated tries.
      </p>
      ${
        update &&
        html`<div class="row">
          <${Ask}
            label=${keepFacesDays ? "Change the days" : "Keep faces"}
            title="Keep faces seen at doors"
            confirm="Save"
            initial=${{ days: keepFacesDays || USUAL_DAYS }}
            work=${({ days }) => update({ keepFacesDays: Number(days) })}
          >
            ${({ field }) =>
              html`<${Input}
                label="Days"
                hint="Strangers' faces are kept too. Older faces are erased at once."
                type="number"
                min="1"
                required
                ...${field("days")}
              />`}
          <//>
          ${
            keepFacesDays > 0 &&
            html`<${Ask}
              label="Stop keeping faces"
              title="Stop keeping faces?"
              danger
              work=${() => update({ keepFacesDays: 0 })}
            >
              <p>The faces kept so far are erased. This cannot be undone.</p>
            <//>`
          }
        </div>`
      }
    </section>
  `;
}

export function Accuracy() {
  const { collection, may, settings, reloadSettings } = useSession();
  const change = (fields) =>
    call("UpdateCollection", { collection, ...fields }).then(reloadSettings);
  const shared = { settings, update: may.MANAGE_COLLECTIONS && change };
  return html`
    <div class="heading"><h1>Accuracy</h1></div>
    <${StrangerRate} ...${shared} />
    <div class="columns"><${Learning} ...${shared} /><${KeptFaces} ...${shared} /></div>
  `;
}
