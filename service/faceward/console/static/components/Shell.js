// The navigation, the choice of collection, and the page that the address names.
import { callAll } from "../lib/api.js";
import { useLoaded } from "../lib/hooks.js";
import { amendAddress, goTo, linkTo, useRoute } from "../lib/routes.js";
import { signOut } from "../lib/session.js";
import { html, Session, useEffect, useRef } from "../lib/ui.js";
import { Accuracy } from "../pages/Accuracy.js";
import { Activity } from "../pages/Activity.js";
import { AddPerson } from "../pages/AddPerson.js";
import { Doors } from "../pages/Doors.js";
import { People } from "../pages/People.js";
import { Person } from "../pages/Person.js";
import { Privacy } from "../pages/Privacy.js";
import { Review } from "../pages/Review.js";
import { Synthesis } from "../pages/Synthesis.js";
import { TryDoor } from "../pages/TryDoor.js";
import { Empty, Loaded } from "./Feedback.js";
import { Select } from "./Fields.js";

// A page `under` another is not in the navigation.
const PAGES = {
  activity: { title: "Activity", view: Activity, needs: "READ_EVENTS" },
  people: { title: "People", view: People, needs: "READ_PEOPLE" },
  person: { title: "Person", view: Person, needs: "READ_PEOPLE", under: "people" },
  add: { title: "Add someone", view: AddPerson, needs: "addPhotos", under: "people" },
  review: { title: "Review", view: Review, needs: "SEE_FACES" },
  doors: { title: "Doors", view: Doors, needs: "CLOSE_DOORS" },
  try: { title: "Try the webcam", view: TryDoor, needs: "tryWebcam", under: "doors" },
  accuracy: { title: "Accuracy", view: Accuracy, needs: "READ_PEOPLE" },
  privacy: { title: "Privacy", view: Privacy, needs: "READ_PEOPLE" },
  synthesis: { title: "Synthesis", view: Synthesis, needs: "SEE_FACES" },
};

/** The permissions that the server lists for the key, and what the collection makes of them. */
function permissionsOf(key, settings) {
  const may = Object.fromEntries(key.permissions.map((name) => [name, true]));
  const takesPhotos = settings?.space !== "vector";
  const addPhotos = may.ENROLL && takesPhotos;
  return { ...may, addPhotos, tryWebcam: addPhotos && may.IDENTIFY };
}

export function Shell({ ownKey, hidden }) {
  const route = useRoute();
  const collections = useLoaded(() => callAll("ListCollections", "collections"), []);
  const known = collections.data?.map((each) => each.name) ?? [];
  // An address that names an unknown collection must not show the same ID in another.
  const collection =
    route.values.collection ??
    [sessionStorage.getItem("collection"), "default", ...known].find((c) => known.includes(c));
  const settings = collections.data?.[known.indexOf(collection)];
  if (settings) sessionStorage.setItem("collection", collection);
  if (settings && known.length > 1 && !hidden) amendAddress({ collection }); // before links are made

  const may = permissionsOf(ownKey, settings);
  const allowed = Object.keys(PAGES).filter((name) => may[PAGES[name].needs]);
  const name = allowed.includes(route.page) ? route.page : allowed[0];
  const page = PAGES[name];
  const session = { key: ownKey, may, collection, settings, reloadSettings: collections.reload };

  const main = useRef();
  useEffect(() => {
    document.title = `${page.title} · Faceward`;
    if (!route.visit) return;
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
    collections.reload();
  }, [route.visit]);

  const link = (each) => html`
    <a href=${linkTo(each)} aria-current=${each === (page.under ?? name) ? "page" : undefined}>
      ${PAGES[each].title}
    </a>
  `;
  return html`
    <div class="shell" hidden=${hidden}>
      <header>
        <button class="skip" onClick=${() => main.current.focus()}>Skip to the page</button>
        <p class="brand"><img src="icon.svg" alt="" />Faceward</p>
        <nav aria-label="Pages">${allowed.filter((each) => !PAGES[each].under).map(link)}</nav>
        <div class="account">
          ${
            known.length > (settings ? 1 : 0) &&
            html`<${Select}
              label="Collection"
              value=${collection}
              options=${known.map((each) => [each, each])}
              onChange=${(chosen) => goTo(page.under ?? name, { collection: chosen })}
            />`
          }
          <p class="faint">Signed in as ${ownKey.name}</p>
          <button onClick=${signOut}>Sign out</button>
        </div>
      </header>
      <main ref=${main} tabindex="-1">
        <${Loaded} state=${collections}>
          ${() =>
            settings
              ? html`<${Session.Provider} value=${session}>
                  <${page.view} key=${collection + route.visit} asked=${route.values} />
                <//>`
              : html`<h1>No collection</h1>
                  <${Empty}
                    title="This key can use no collection${collection ? ` named ${collection}` : ""}"
                  >
                    An admin makes one with <code>faceward collection create default</code>.
                  <//>`}
        <//>
      </main>
    </div>
  `;
}
