// Shows the sign-in page or the console, and notices when the server or the session is lost.
import { Shell } from "./components/Shell.js";
import { call, server } from "./lib/api.js";
import { useListener } from "./lib/hooks.js";
import { ignoreDoubleClicks } from "./lib/pointer.js";
import { finishSignOut, hasSignedOut } from "./lib/session.js";
import { html, Locked, render, useEffect, useState } from "./lib/ui.js";
import { SignIn } from "./pages/SignIn.js";

const CHECK_MS = 10_000;
const CHECK_WHILE_LOST_MS = 2_000;
const ANSWER_WITHIN_MS = 5_000;

function App() {
  // The key outlasts a session that ends by itself, so that what was typed is there afterwards.
  const [key, setKey] = useState();
  const [locked, setLocked] = useState(false);
  const [ended, setEnded] = useState(false);
  const [lost, setLost] = useState(false);

  const check = async () => {
    if (hasSignedOut()) {
      setLocked(true);
      return finishSignOut();
    }
    // A failure reaches the listeners below.
    const reply = await call("GetOwnKey", {}, ANSWER_WITHIN_MS).catch(() => {});
    if (!reply || hasSignedOut()) return;
    setKey(reply.key);
    setLocked(false);
  };
  const lock = () => {
    if (key) setEnded(true);
    setLocked(true);
  };
  useListener(server, "lost", () => setLost(true));
  useListener(server, "found", () => {
    if (lost) server.dispatchEvent(new Event("stale"));
    setLost(false);
  });
  useListener(server, "session-ended", lock);
  useListener(server, "signed-out", () => {
    lock();
    setKey();
    history.replaceState(null, "", "/"); // The address may hold a name.
  });
  useListener(window, "focus", () => locked && check()); // Another tab may have signed in.
  useEffect(() => void check(), []);
  useEffect(() => {
    if (locked && !lost) return;
    const timer = setInterval(check, lost ? CHECK_WHILE_LOST_MS : CHECK_MS);
    return () => clearInterval(timer);
  }, [locked, lost]);

  return html`
    ${
      lost &&
      html`<p class="lost" role="alert">
        The server does not answer${locked ? "" : ", so this page may be out of date"}. Trying
        again…
      </p>`
    }
    <${Locked.Provider} value=${locked}>
      ${key && html`<${Shell} key=${key.name + key.createTime} ownKey=${key} hidden=${locked} />`}
    <//>
    ${locked && html`<${SignIn} ended=${ended} resumes=${key?.name} onSignedIn=${check} />`}
  `;
}

ignoreDoubleClicks();
render(html`<${App} />`, document.getElementById("app"));
