// The public HTTP API. The session's cookie goes with every request.

/** Fires "lost" and "found" as the server goes and comes, and "signed-out". */
export const server = new EventTarget();

const TIMEOUT_MS = 60_000;
const REOPEN_MS = 3_000;

export class Refusal extends Error {
  constructor(reason, message) {
    super(message);
    this.reason = reason;
  }
}

async function request(path, { timeout = TIMEOUT_MS, ...options }) {
  let response, reply;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(timeout) });
    reply = await response.json();
  } catch {
    server.dispatchEvent(new Event("lost"));
    throw new Refusal("UNAVAILABLE", "The server does not answer.");
  }
  server.dispatchEvent(new Event(response.status === 503 ? "lost" : "found"));
  if (response.status === 401) server.dispatchEvent(new Event("signed-out"));
  if (!response.ok) throw new Refusal(reply.reason, reply.message);
  return reply;
}

export function call(method, fields = {}, timeout = TIMEOUT_MS) {
  return request(`/faceward.v1.FacewardService/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
    timeout,
  });
}

/** The items of every page of a list. */
export async function callAll(method, field, fields = {}) {
  const items = [];
  let pageToken = "";
  do {
    const page = await call(method, { ...fields, pageSize: 1000, pageToken });
    items.push(...(page[field] ?? []));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return items;
}

/**
 * Calls `onEvent` with each event after the cursor, until the function that it returns is called.
 * A stream that ends or is refused is opened again, and `onBroken` hears whether it is down.
 */
export function followEvents(filter, cursor, onEvent, onBroken) {
  let source, retry;
  const open = () => {
    const given = Object.entries({ ...filter, cursor }).filter(([, value]) => value);
    source = new EventSource(`/v1/events?${new URLSearchParams(given)}`);
    source.onopen = () => onBroken(false);
    source.onmessage = (message) => {
      cursor = message.lastEventId;
      onEvent(JSON.parse(message.data));
    };
    source.onerror = () => {
      source.close();
      onBroken(true);
      retry = setTimeout(open, REOPEN_MS);
      call("GetOwnKey").catch(() => {}); // This tells if the server or the session is lost too.
    };
  };
  open();
  return () => {
    clearTimeout(retry);
    source.close();
    onBroken(false);
  };
}

export async function signIn(secret) {
  if (!/^[!-~]+$/.test(secret)) throw new Refusal("UNAUTHENTICATED", "That is not an API key.");
  await request("/v1/session", { method: "POST", headers: { Authorization: `Bearer ${secret}` } });
}

export async function signOut() {
  await request("/v1/session", { method: "DELETE" });
  server.dispatchEvent(new Event("signed-out"));
}
