import { Ask } from "../components/Dialog.js";
import { Facts, Loaded, Notice, OnOrOff } from "../components/Feedback.js";
import { Input } from "../components/Fields.js";
import { call } from "../lib/api.js";
import { count, dateAndTime } from "../lib/format.js";
import { useCall } from "../lib/hooks.js";
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";

const USUAL_DAYS = 30;

const listed = (number, show) =>
  number
    ? html`<a href=${linkTo("people", { show })}>${count(number, "person", "people")}</a>`
    : "Nobody";

function Consent({ settings: { requireConsent }, counts, update }) {
  const label = requireConsent ? "Stop requiring consent" : "Require consent";
  return html`
    <section class="card stack">
      <h2>Requiring consent <${OnOrOff} on=${requireConsent} /></h2>
      <p>With this on, nobody is enrolled or gets another photo without a recorded consent.</p>
      <${Facts} facts=${{ "Without consent": listed(counts.withoutConsent, "no-consent") }} />
      ${
        update &&
        html`<div class="row">
          <${Ask}
            label=${label}
            title="${label}?"
            work=${() => update({ requireConsent: !requireConsent })}
          >
            <p>Those who are enrolled already keep their access.</p>
          <//>
        </div>`
      }
    </section>
  `;
}

function Leavers({ settings: { eraseLeaversAfterDays: days = 0 }, counts, update }) {
  const facts = {
    "Due for erasure": (days || counts.leaversDue) && listed(counts.leaversDue, "leavers"),
    "The next is erased": counts.nextPurgeTime && dateAndTime(counts.nextPurgeTime),
    "Waiting for an admin": !days && listed(counts.leaversWaiting, "leavers"),
  };
  return html`
    <section class="card stack">
      <h2>Erasing leavers <${OnOrOff} on=${days} /></h2>
      <p>
        People who have left or withdrawn their consent are kept${" "}
        ${
          days
            ? `for ${count(days, "day")}, so that a mistake can be put right.`
            : "until an admin erases them."
        }${" "}
        Banned people stay.
      </p>
      ${counts.purgesHeld && html`<${Notice} tone="warn">The server's clock has leapt, so nobody is erased for now.<//>`}
      <${Facts} facts=${facts} />
      ${
        update &&
        html`<div class="row">
          <${Ask}
            label=${days ? "Change the days" : "Erase leavers"}
            title="Erase leavers"
            confirm="Save"
            danger
            initial=${{ days: days || USUAL_DAYS }}
            work=${(values) => update({ eraseLeaversAfterDays: Number(values.days) })}
          >
            ${({ field }) => html`
              <${Input}
                label="Days after they leave"
                hint="This also erases those who have left already. It cannot be undone."
                type="number"
                min="1"
                required
                ...${field("days")}
              />
            `}
          <//>
          ${
            days > 0 &&
            html`<${Ask}
              label="Keep leavers"
              title="Keep leavers?"
              work=${() => update({ eraseLeaversAfterDays: 0 })}
            >
              <p>They then stay until an admin erases them.</p>
            <//>`
          }
        </div>`
      }
    </section>
  `;
}

export function Privacy() {
  const { collection, may, settings, reloadSettings } = useSession();
  const state = useCall("CountPeople", { collection });
  const change = async (fields) => {
    await call("UpdateCollection", { collection, ...fields });
    await Promise.all([reloadSettings(), state.reload()]);
  };
  const sections = (counts) => {
    const shared = { settings, counts, update: may.MANAGE_COLLECTIONS && change };
    return html`<div class="columns"><${Consent} ...${shared} /><${Leavers} ...${shared} /></div>`;
  };
  return html`
    <div class="heading"><h1>Privacy</h1></div>
    <${Loaded} state=${state}>${sections}<//>
  `;
}
