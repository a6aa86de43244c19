// The public HTTP API. The session's cookie goes with every request.

/**
 * Fires "lost" and "found" as the server goes and comes, "session-ended" and "signed-out", and
 * "stale" when what is shown must be loaded again.
 */
export const server = new EventTarget();

const TIMEOUT_MS = 60_000;
const REOPEN_MS = 3_000;
const ONLY_READS = /^(Get|List|Count|Estimate|Preview|Quality|Augment|Identify)/;
const NO_ANSWER = "The server does not answer.";
const NO_ANSWER_TO_A_WRITE =
  "The server's answer was lost, so this may have been done. It is safe to try again.";
const OWN_WORDS = {
  ETAG_MISMATCH:
    "This was changed since you looked, so nothing was done. See how it stands now, and start again.",
};

export class Refusal extends Error {
  constructor({ reason, message, other_person_id }) {
    super(OWN_WORDS[reason] ?? message);
    this.reason = reason;
    this.otherPersonId = other_person_id;
  }
}

const tell = (name) => server.dispatchEvent(new Event(name));

/** `read` takes the reply out of a response that succeeded. */
export async function request(path, { timeout = TIMEOUT_MS, read, unanswered, ...options }) {
  let response, reply;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.timeout(timeout) });
    reply = await (response.ok && read ? read(response) : response.json());
  } catch {
    tell("lost");
    throw new Refusal({ reason: "UNAVAILABLE", message: unanswered ?? NO_ANSWER });
  }
  tell(response.status === 503 ? "lost" : "found");
  if (response.status === 401) tell("session-ended");
  if (reply.reason === "ETAG_MISMATCH") tell("stale");
  if (!response.ok) throw new Refusal(reply);
  return reply;
}

export function call(method, fields = {}, timeout = TIMEOUT_MS) {
  return request(`/faceward.v1.FacewardService/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
    timeout,
    unanswered: ONLY_READS.test(method) ? NO_ANSWER : NO_ANSWER_TO_A_WRITE,
  });
}

/** The fields that have a value, as the query of an address. */
export const queryOf = (fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value)).toString();

export const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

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
    source = new EventSource(`/v1/events?${queryOf({ ...filter, cursor })}`);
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
