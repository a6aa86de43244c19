// The navigation, the choice of collection, and the page that the address names.
import { callAll, signOut } from "../lib/api.js";
import { useLoaded } from "../lib/hooks.js";
import { permissionsOf } from "../lib/roles.js";
import { linkTo, useRoute } from "../lib/routes.js";
import { html, Session, useEffect, useRef, useState } from "../lib/ui.js";
import { Accuracy } from "../pages/Accuracy.js";
import { Activity } from "../pages/Activity.js";
import { AddPerson } from "../pages/AddPerson.js";
import { Doors } from "../pages/Doors.js";
import { People } from "../pages/People.js";
import { Person } from "../pages/Person.js";
import { Review } from "../pages/Review.js";
import { Synthesis } from "../pages/Synthesis.js";
import { Empty, Loaded } from "./Feedback.js";
import { Select } from "./Fields.js";

// A page `under` another is not in the navigation.
const PAGES = {
  activity: { title: "Activity", view: Activity, needs: "readEvents" },
  people: { title: "People", view: People, needs: "readPeople" },
  person: { title: "Person", view: Person, needs: "readPeople", under: "people" },
  add: { title: "Add someone", view: AddPerson, needs: "addPhotos", under: "people" },
  review: { title: "Review", view: Review, needs: "seeFaces" },
  doors: { title: "Doors", view: Doors, needs: "manageKeys" },
  accuracy: { title: "Accuracy", view: Accuracy, needs: "readPeople" },
  synthesis: { title: "Synthesis", view: Synthesis, needs: "seeFaces" },
};

export function Shell({ ownKey }) {
  const collections = useLoaded(() => callAll("ListCollections", "collections"), []);
  const known = collections.data?.map((each) => each.name) ?? [];
  const [chosen, choose] = useState(sessionStorage.getItem("collection"));
  const collection = [chosen, "default", ...known].find((each) => known.includes(each));
  useEffect(() => void (chosen && sessionStorage.setItem("collection", chosen)), [chosen]);

  const may = permissionsOf(ownKey, collections.data?.[known.indexOf(collection)]);
  const route = useRoute();
  const allowed = Object.keys(PAGES).filter((name) => may[PAGES[name].needs]);
  const name = allowed.includes(route.page) ? route.page : allowed[0];
  const page = PAGES[name];

  const main = useRef();
  const isFirstPage = useRef(true);
  useEffect(() => {
    document.title = `${page.title} · Faceward`;
    if (!isFirstPage.current) main.current.focus({ preventScroll: true });
    isFirstPage.current = false;
    scrollTo(0, 0);
  }, [route.hash]);

  const link = (each) => html`
    <a href=${linkTo(each)} aria-current=${each === (page.under ?? name) ? "page" : undefined}>
      ${PAGES[each].title}
    </a>
  `;
  return html`
    <div class="shell">
      <header>
        <button class="skip" onClick=${() => main.current.focus()}>Skip to the page</button>
        <p class="brand"><img src="icon.svg" alt="" />Faceward</p>
        <nav aria-label="Pages">${allowed.filter((each) => !PAGES[each].under).map(link)}</nav>
        <div class="account">
          ${
            known.length > 1 &&
            html`<${Select}
              label="Collection"
              value=${collection}
              options=${known.map((each) => [each, each])}
              onChange=${choose}
            />`
          }
          <p class="faint">Signed in as ${ownKey.name}</p>
          <button onClick=${() => signOut().catch(() => {})}>Sign out</button>
        </div>
      </header>
      <main ref=${main} tabindex="-1">
        <${Loaded} state=${collections}>
          ${() =>
            collection
              ? html`<${Session.Provider} value=${{ key: ownKey, may, collection }}>
                  <${page.view} key=${collection + route.hash} ...${route.values} />
                <//>`
              : html`<h1>No collection</h1>
                  <${Empty} title="This key can use no collection">
                    An admin makes one with <code>faceward collection create default</code>.
                  <//>`}
        <//>
      </main>
    </div>
  `;
}
