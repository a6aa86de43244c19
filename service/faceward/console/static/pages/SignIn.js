import { Notice } from "../components/Feedback.js";
import { Form, Input } from "../components/Fields.js";
import { signIn } from "../lib/session.js";
import { html, useState } from "../lib/ui.js";

export function SignIn({ ended, resumes, onSignedIn }) {
  const [secret, setSecret] = useState("");
  const linkExpired = new URLSearchParams(location.search).has("link");
  const notice = ended
    ? `You are signed out.${resumes ? ` Sign in as ${resumes} to go on where you were.` : ""}`
    : linkExpired && "That link has expired or was used.";
  const submit = async () => {
    await signIn(secret.trim());
    history.replaceState(null, "", `/${location.hash}`);
    await onSignedIn();
  };
  return html`
    <main class="sign-in card stack">
      <p class="brand"><img src="icon.svg" alt="" />Faceward</p>
      <h1>Sign in</h1>
      ${notice && html`<${Notice}>${notice}<//>`}
      <${Form} submit=${submit} submitLabel="Sign in">
        <${Input} label="API key" type="password" required value=${secret} onChange=${setSecret} />
      <//>
      <p class="faint">
        Ask your administrator for a key. On the server's machine,${" "}
        <code>faceward console</code>${" "} prints a link that signs you in.
      </p>
    </main>
  `;
}
