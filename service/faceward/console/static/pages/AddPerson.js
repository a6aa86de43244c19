import { ConsentFields, consentOf, NO_CONSENT } from "../components/ConsentFields.js";
import { EntryFields } from "../components/EntryFields.js";
import { Form, Input } from "../components/Fields.js";
import { PhotoPicker } from "../components/PhotoPicker.js";
import { randomId } from "../lib/api.js";
import { enroll, NO_PHOTOS } from "../lib/enroll.js";
import { dateAndTime, fromField, lines } from "../lib/format.js";
import { useValues } from "../lib/hooks.js";
import { goTo } from "../lib/routes.js";
import { html, useSession } from "../lib/ui.js";

const endOfToday = () => new Date(new Date().setHours(23, 59, 59, 0)).toISOString();

export function AddPerson({ asked: { visitor } }) {
  const { collection } = useSession();
  const form = useValues(() => ({
    ...{ ...NO_PHOTOS, ...NO_CONSENT, name: "", groups: [], badges: "", from: "", until: "" },
    id: visitor ? `visitor-${randomId()}` : "",
  }));
  const { values, field } = form;

  const submit = async () => {
    const details = {
      name: values.name.trim() || values.name, // The server refuses one of spaces alone.
      consent: consentOf(values),
      groups: { names: values.groups },
      badges: { numbers: lines(values.badges) },
      startTime: fromField(values.from),
      expireTime: visitor ? endOfToday() : fromField(values.until),
    };
    const request = { collection, personId: values.id.trim(), expect: "EXPECT_NEW", details };
    const { personId, photos } = await enroll(request, form);
    goTo("person", {
      id: personId,
      added: photos.some((photo) => photo.reason) ? "partly" : "yes",
    });
  };

  return html`
    <div class="heading"><h1>${visitor ? "Day pass for a visitor" : "Add a person"}</h1></div>
    <${Form}
      submit=${submit}
      submitLabel=${visitor ? "Issue the day pass" : "Add this person"}
      onCancel=${() => goTo("people")}
    >
      <div class="columns">
        <div class="stack">
          <section class="card stack">
            <h2>Photos</h2>
            <p class="faint">
              One clear photo is enough. With three, doors miss them far less often.
            </p>
            <${PhotoPicker} form=${form} isVisitor=${visitor} />
          </section>
          <section class="card stack">
            <h2>Consent</h2>
            <${ConsentFields} form=${form} />
          </section>
        </div>
        <section class="card stack">
          <h2>Details</h2>
          <${Input} label="Name" required=${Boolean(visitor)} ...${field("name")} />
          ${
            !visitor &&
            html`<${Input}
              label="ID"
              hint="Such as their staff number."
              required
              ...${field("id")}
            />`
          }
          <${EntryFields} form=${form} untilHint=${!visitor && "They are then erased."} />
          ${
            visitor &&
            html`<p class="notice plain">
              The pass ends at ${dateAndTime(endOfToday())}. Their photos are then erased.
            </p>`
          }
        </section>
      </div>
    <//>
  `;
}
