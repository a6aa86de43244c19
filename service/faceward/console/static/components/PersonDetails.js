// A person's groups, badges, dates and consent, and the forms that change them.
import { call } from "../lib/api.js";
import { dateAndTime, fromField, lines, toField, withLocalTimes } from "../lib/format.js";
import { goTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";
import { ConsentFields, consentOf, NO_CONSENT } from "./ConsentFields.js";
import { Ask } from "./Dialog.js";
import { EntryFields } from "./EntryFields.js";
import { Facts } from "./Feedback.js";
import { Input } from "./Fields.js";
import { Name } from "./PersonLink.js";

/** Only what was edited is sent, since a field drops the seconds of a stored time. */
function editedDetails(saved, values) {
  const edited = Object.entries(values).filter(([name, value]) => value !== saved[name]);
  const { name, groups, badges, from, until } = Object.fromEntries(edited);
  return {
    name: name?.trim() || name,
    groups: groups && { names: groups },
    badges: badges === undefined ? undefined : { numbers: lines(badges) },
    startTime: fromField(from),
    noStart: from === "" || undefined,
    expireTime: fromField(until),
    neverExpires: until === "" || undefined,
  };
}

function untilHint(person, may) {
  if (person.barredReason === "BANNED") return "Nobody is erased while they are banned.";
  if (may.ERASE) return "They are then erased.";
  return "Their access then ends. Only an admin's date makes them be erased sooner.";
}

function Consent({ person, update }) {
  if (person.suspensions?.includes("SUSPENSION_CONSENT_WITHDRAWN")) return;
  return html`
    <${Ask}
      label="Record consent"
      title="Record their consent"
      confirm="Save"
      initial=${NO_CONSENT}
      work=${(values) => update({ details: { consent: consentOf(values) } })}
    >
      ${(form) => html`<${ConsentFields} form=${form} />`}
    <//>
    <${Ask}
      label="Withdraw consent"
      title="Have they withdrawn their consent?"
      danger
      work=${() => update({ details: { consentWithdrawn: true } })}
    >
      <p>
        Doors will stop recognising <${Name} person=${person} />. Only a new consent undoes this.
      </p>
    <//>
  `;
}

export function PersonDetails({ person, update }) {
  const { collection, may } = useSession();
  const { personId, etag, listings } = person;
  const saved = {
    name: person.name ?? "",
    groups: person.groups ?? [],
    badges: person.badges?.join("\n") ?? "",
    from: toField(person.startTime),
    until: toField(person.expireTime),
  };
  const lists = listings?.map((each) => each.staffList).join(", ");
  const fields = (form) => html`
    <${Input} label="Name" ...${form.field("name")} />
    <${EntryFields} form=${form} untilHint=${untilHint(person, may)} />
    ${lists && html`<p class="notice plain">What a staff list (${lists}) sets is changed in that list.</p>`}
  `;
  const rename = async ({ id }) => {
    const asked = { collection, personId, newPersonId: id.trim(), etag };
    goTo("person", { id: (await call("RenamePerson", asked)).person.personId });
  };
  const isWithdrawn = person.suspensions?.includes("SUSPENSION_CONSENT_WITHDRAWN");
  const facts = {
    ID: personId,
    Groups:
      person.groups?.map((group) => html`<span class="badge plain">${group}</span> `) ?? "None",
    Badges: person.badges?.join(", "),
    "May enter from": dateAndTime(person.startTime ?? person.createTime),
    Until: person.expireTime ? dateAndTime(person.expireTime) : "No end",
    "Left on": person.leaveTime && dateAndTime(person.leaveTime),
    "To be erased": person.purgeTime ? dateAndTime(person.purgeTime) : "Not until an admin does it",
    Consent: isWithdrawn ? "Withdrawn" : withLocalTimes(person.consent ?? "None recorded"),
    "Staff lists": lists,
    "Also in": person.alsoIn?.join(", "),
  };
  return html`
    <section class="card stack">
      <div class="heading">
        <h2>Details</h2>
        <${Ask}
          label="Edit"
          title="Edit the details"
          confirm="Save"
          initial=${saved}
          work=${(values) => update({ details: editedDetails(saved, values) })}
        >
          ${fields}
        <//>
      </div>
      <${Facts} facts=${facts} />
      <div class="row">
        <${Ask}
          label="Change the ID"
          title="Change the ID"
          confirm="Save"
          initial=${{ id: "" }}
          work=${rename}
        >
          ${({ field }) => html`
            <${Input}
              label="New ID"
              hint="Their photos, details and visits go along."
              required
              ...${field("id")}
            />
          `}
        <//>
        <${Consent} person=${person} update=${update} />
      </div>
    </section>
  `;
}
