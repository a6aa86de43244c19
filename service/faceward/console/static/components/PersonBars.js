// Each cause that keeps a person out, with the button that lifts it and no other.
import { linkTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { ConsentFields, consentOf, NO_CONSENT } from "./ConsentFields.js";
import { Ask } from "./Dialog.js";
import { Name } from "./PersonLink.js";

function Elsewhere({ person, collections, children }) {
  const link = (collection, index) =>
    html`${index > 0 && ", "}<a href=${linkTo("person", { id: person.personId, collection })}
        >${collection}</a
      >`;
  return collections && html`<p class="notice warn">${children} ${collections.map(link)}.</p>`;
}

export function PersonBars({ person, update }) {
  const { may } = useSession();
  const { barredCauses = [], suspensions = [], listings = [] } = person;
  if (!barredCauses.length) {
    return html`<${Elsewhere} person=${person} collections=${person.shutOutIn}>
      This ID is shut out in:
    <//>`;
  }
  const lift = (label, fields, more) => html`
    <${Ask} key=${label} label=${label} title="${label}?" work=${() => update(fields)}>
      <p>
        <${Name} person=${person} /> ${
          barredCauses.length > 1
            ? "stays shut out while another cause holds."
            : "will be let in again."
        }${" "}
        ${more}
      </p>
    <//>
  `;
  const leave = ({ staffList }) =>
    lift(
      `Take off the list ${staffList}`,
      { leaveLists: [staffList] },
      "The groups, badges and dates that the list set go too. If the list is wrong, correct it instead.",
    );
  const isListCause = (listing) =>
    listing.suspension || (person.barredReason === "EXPIRED" && listing.expireTime);
  return html`
    <section class="card stack">
      <h2>Why they may not enter</h2>
      <ul class="bullets">
        ${barredCauses.map((cause) => html`<li>${cause}</li>`)}
      </ul>
      <${Elsewhere} person=${person} collections=${person.admittedIn}>
        They can still enter through the doors of:
      <//>
      <div class="row">
        ${may.BAN && person.barredReason === "BANNED" && lift("Lift the ban", { liftBan: true })}
        ${suspensions.includes("SUSPENSION_BY_HAND") && lift("Lift the suspension", { liftSuspension: true })}
        ${
          suspensions.includes("SUSPENSION_CONSENT_WITHDRAWN") &&
          html`<${Ask}
            label="Record a new consent"
            title="Record a new consent"
            confirm="Save"
            initial=${NO_CONSENT}
            work=${(values) => update({ details: { consent: consentOf(values) } })}
          >
            ${(form) => html`<${ConsentFields} form=${form} />`}
          <//>`
        }
        ${listings.filter(isListCause).map(leave)}
      </div>
    </section>
  `;
}
