// Signing in and out, for all of the browser's tabs and also while the server is down.
import { Refusal, request, server } from "./api.js";

// No script can remove the session's own cookie. The server refuses it beside this one.
const MARK = `faceward_session${location.port && `_${location.port}`}_ended`;
const MARK_SECONDS = 24 * 60 * 60;
const ANSWER_WITHIN_MS = 5_000;

const tabs = new BroadcastChannel("signed-out");
tabs.onmessage = () => server.dispatchEvent(new Event("signed-out"));

const mark = (seconds) =>
  (document.cookie = `${MARK}=1; path=/; samesite=strict; max-age=${seconds}`);

export const hasSignedOut = () => document.cookie.split("; ").includes(`${MARK}=1`);

/** Ends the session on the server. The mark stays if that fails. */
export const finishSignOut = () =>
  request("/v1/session", { method: "DELETE", timeout: ANSWER_WITHIN_MS }).then(
    () => mark(0),
    () => {},
  );

export function signOut() {
  mark(MARK_SECONDS);
  tabs.postMessage("");
  server.dispatchEvent(new Event("signed-out"));
  finishSignOut();
}

export async function signIn(secret) {
  if (!/^[!-~]+$/.test(secret)) {
    throw new Refusal({ reason: "UNAUTHENTICATED", message: "That is not an API key." });
  }
  await request("/v1/session", { method: "POST", headers: { Authorization: `Bearer ${secret}` } });
  mark(0);
}
