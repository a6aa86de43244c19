// A person's groups, dates and consent, and the form that changes them.
import { call } from "../lib/api.js";
import { dateAndTime, fromField, names, toField } from "../lib/format.js";
import { html, useSession, useState } from "../lib/ui.js";
import { AccessFields } from "./AccessFields.js";
import { Ask } from "./Dialog.js";
import { Input } from "./Fields.js";

/** Only what was edited is sent, since a field drops the seconds of a stored time. */
function requestFor({ name, groups, from, until }) {
  return {
    name: name?.trim(),
    groups: groups === undefined ? undefined : { names: names(groups) },
    startTime: from === "" ? new Date().toISOString() : fromField(from),
    expireTime: fromField(until),
    neverExpires: until === "" || undefined,
  };
}

export function PersonDetails({ person, onChange }) {
  const { collection, may } = useSession();
  const [edits, setEdits] = useState({});
  const set = (changes) => setEdits({ ...edits, ...changes });
  const values = {
    name: person.name ?? "",
    groups: person.groups?.join(", ") ?? "",
    from: toField(person.startTime),
    until: toField(person.expireTime),
    ...edits,
  };
  const save = async () => {
    await call("UpdatePerson", { collection, personId: person.personId, ...requestFor(edits) });
    onChange();
  };
  const facts = {
    ID: person.personId,
    Groups: person.groups?.join(", ") || "None",
    "May enter from": dateAndTime(person.startTime ?? person.createTime),
    Until: person.expireTime ? dateAndTime(person.expireTime) : "No end",
    Consent: person.consent || "None recorded",
  };
  return html`
    <section class="card stack">
      <div class="heading">
        <h2>Details</h2>
        ${
          may.edit &&
          html`<${Ask}
            label="Edit"
            title="Edit the details"
            confirm="Save"
            reset=${() => setEdits({})}
            work=${save}
          >
            <${Input} label="Name" value=${values.name} onChange=${(name) => set({ name })} />
            <${AccessFields} values=${values} set=${set} />
          <//>`
        }
      </div>
      <dl>
        ${Object.entries(facts).map(
          ([term, fact]) =>
            html`<dt>${term}</dt>
              <dd><bdi>${fact}</bdi></dd>`,
        )}
      </dl>
    </section>
  `;
}
