import { Ask } from "../components/Dialog.js";
import { Badge, Loaded, withCode } from "../components/Feedback.js";
import { Input, Select } from "../components/Fields.js";
import { call } from "../lib/api.js";
import { count, oneIn } from "../lib/format.js";
import { useCall } from "../lib/hooks.js";
import { html, useSession, useState } from "../lib/ui.js";

const RATES = [1e-2, 1e-3, 1e-4, 1e-5];
const USUAL_DAYS = 7;

function StrangerRate({ found, update }) {
  const { calibration, strangerRate, people } = found;
  const [rate, setRate] = useState(strangerRate);
  const options = [...new Set([...RATES, strangerRate])].sort((a, b) => b - a);
  const estimate = calibration.estimatedStrangerRate;
  const facts = {
    "Estimated now": estimate
      ? `About ${oneIn(estimate)}`
      : "None, since nobody can be matched yet",
    "With a claimed ID": `At most ${oneIn(found.verifyRate)}`,
    Enrolled: `${count(people, "person", "people")}, in the ${found.space} space`,
    "The estimate": withCode(calibration.explanation),
  };
  return html`
    <section class="card stack">
      <div class="heading">
        <h2>Strangers who get in</h2>
        ${
          update &&
          html`<${Ask}
            label="Change"
            title="Strangers who get in"
            confirm="Save"
            reset=${() => setRate(strangerRate)}
            work=${update({ strangerRate: rate })}
          >
            <${Select}
              label="At most"
              hint="The stricter it is, the more often enrolled people have to try again."
              value=${rate}
              options=${options.map((each) => [each, oneIn(each)])}
              onChange=${(value) => setRate(Number(value))}
            />
          <//>`
        }
      </div>
      <p><span class="large">${oneIn(strangerRate)}</span> tries by strangers, at most</p>
      ${found.unavailable && html`<p class="notice bad">${withCode(found.unavailable)}</p>`}
      <dl>
        ${Object.entries(facts).map(
          ([term, fact]) =>
            html`<dt>${term}</dt>
              <dd>${fact}</dd>`,
        )}
      </dl>
      <p class="faint">
        This is an estimate. Twins and close relatives can pass as each other.${" "}
        <code>faceward evaluate</code> measures it on your own photos.
      </p>
    </section>
  `;
}

const OnOrOff = ({ on }) =>
  html`<${Badge} label=${on ? "On" : "Off"} tone=${on ? "good" : "plain"} />`;

function Learning({ found: { learn, name }, update, reload }) {
  const forget = () => call("DeleteLearntPhotos", { collection: name }).then(reload);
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
          <${Ask} label=${label} title="${label}?" work=${update({ learn: !learn })}>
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

function KeptFaces({ found: { keepFacesDays = 0 }, update }) {
  const [days, setDays] = useState();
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
            reset=${() => setDays(keepFacesDays || USUAL_DAYS)}
            work=${update({ keepFacesDays: Number(days) })}
          >
            <${Input}
              label="Days"
              hint="Strangers' faces are kept too. Older faces are erased at once."
              type="number"
              min="1"
              required
              value=${days}
              onChange=${setDays}
            />
          <//>
          ${
            keepFacesDays > 0 &&
            html`<${Ask}
              label="Stop keeping faces"
              title="Stop keeping faces?"
              danger
              work=${update({ keepFacesDays: 0 })}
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
  const { collection, may } = useSession();
  const state = useCall("GetCollection", { collection });
  const change = (fields) => () =>
    call("UpdateCollection", { collection, ...fields }).then(state.reload);
  const sections = ({ collection: found }) => {
    const shared = { found, update: may.manageCollections && change, reload: state.reload };
    return html`
      <${StrangerRate} ...${shared} />
      <div class="columns"><${Learning} ...${shared} /><${KeptFaces} ...${shared} /></div>
    `;
  };
  return html`
    <div class="heading"><h1>Accuracy</h1></div>
    <${Loaded} state=${state}>${sections}<//>
  `;
}
