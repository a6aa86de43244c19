import { AccessFields } from "../components/AccessFields.js";
import { Checkbox, Form, Input } from "../components/Fields.js";
import { PhotoPicker, usablePhotos } from "../components/PhotoPicker.js";
import { call } from "../lib/api.js";
import { dateAndTime, fromField, names } from "../lib/format.js";
import { goTo } from "../lib/routes.js";
import { html, useSession, useState } from "../lib/ui.js";

const endOfToday = () => new Date(new Date().setHours(23, 59, 59, 0)).toISOString();

function visitorId() {
  const [number] = crypto.getRandomValues(new Uint32Array(1));
  return `visitor-${number.toString(36)}`;
}

/** Enrolling under an ID that is taken would add the photos to its owner. */
async function refuseIfTaken(collection, personId) {
  const found = await call("GetPerson", { collection, personId }).catch((error) => {
    if (error.reason !== "PERSON_NOT_FOUND") throw error;
  });
  if (found) throw new Error(`Someone already has the ID ${personId}. Choose another.`);
}

export function AddPerson({ visitor }) {
  const { collection, key } = useSession();
  const [photos, setPhotos] = useState([]);
  const [values, setValues] = useState(() => ({
    ...{ name: "", groups: "", from: "", until: "", reference: "", agreed: false },
    id: visitor ? visitorId() : "",
  }));
  const set = (changes) => setValues((earlier) => ({ ...earlier, ...changes }));
  const field = (name) => ({ value: values[name], onChange: (value) => set({ [name]: value }) });

  const submit = async () => {
    const personId = values.id.trim();
    const recorded = `Agreed in person, recorded by ${key.name} at ${new Date().toISOString()}`;
    const request = {
      collection,
      personId,
      photos: usablePhotos(photos),
      name: values.name.trim(),
      consent: [values.reference.trim(), recorded].filter(Boolean).join(". "),
      groups: { names: names(values.groups) },
      startTime: fromField(values.from),
      expireTime: visitor ? endOfToday() : fromField(values.until),
    };
    await refuseIfTaken(collection, personId);
    const { enrollment } = await call("Enroll", request);
    const refused = enrollment.photos.find((photo) => photo.reason)?.detail;
    goTo("person", { id: enrollment.personId, refused: refused && "yes" });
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
            <${PhotoPicker} photos=${photos} setPhotos=${setPhotos} />
          </section>
          <section class="card stack">
            <h2>Consent</h2>
            <${Checkbox}
              label="They agree that their face is stored, and used to open doors"
              required
              checked=${values.agreed}
              onChange=${(agreed) => set({ agreed })}
            />
            <${Input}
              label="Reference"
              hint="Optional: the number of a signed form. The time and your key's name are recorded."
              ...${field("reference")}
            />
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
          <${AccessFields} values=${values} set=${set} withDates=${!visitor} />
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
