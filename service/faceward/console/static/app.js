// Shows the sign-in page or the console, and notices when the server or the session is lost.
import { Shell } from "./components/Shell.js";
import { call, server } from "./lib/api.js";
import { useListener } from "./lib/hooks.js";
import { html, render, useEffect, useState } from "./lib/ui.js";
import { SignIn } from "./pages/SignIn.js";

const CHECK_MS = 10_000;
const CHECK_WHILE_LOST_MS = 2_000;
const ANSWER_WITHIN_MS = 5_000;

function App() {
  const [key, setKey] = useState(); // null once it is known that nobody is signed in
  const [ended, setEnded] = useState(false);
  const [lost, setLost] = useState(false);

  const check = () =>
    call("GetOwnKey", {}, ANSWER_WITHIN_MS).then(
      (reply) => setKey(reply.key),
      () => {}, // which reaches the listeners below
    );
  useListener(server, "lost", () => setLost(true));
  useListener(server, "found", () => {
    if (lost) server.dispatchEvent(new Event("back"));
    setLost(false);
  });
  useListener(server, "signed-out", () => {
    if (key) setEnded(true);
    setKey(null);
  });
  useEffect(() => void check(), []);
  useEffect(() => {
    if (!key && !lost) return;
    const timer = setInterval(check, lost ? CHECK_WHILE_LOST_MS : CHECK_MS);
    return () => clearInterval(timer);
  }, [Boolean(key), lost]);

  return html`
    ${
      lost &&
      html`<p class="lost" role="alert">
        The server does not answer, so this page may be out of date. Trying again…
      </p>`
    }
    ${key && html`<${Shell} ownKey=${key} />`}
    ${key === null && html`<${SignIn} ended=${ended} onSignedIn=${check} />`}
  `;
}

render(html`<${App} />`, document.getElementById("app"));
