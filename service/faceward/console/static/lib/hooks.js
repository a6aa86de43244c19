// Loading data into components, and running what a user asks for.
import { call, followEvents, server } from "./api.js";
import { isAiming, settle } from "./pointer.js";
import { useEffect, useLocked, useRef, useState } from "./ui.js";

const REFRESH_MS = 4_000;
const MOST_FOLLOWED = 500; // after which the list starts again, so that a day of traffic fits

function useLatest(value) {
  const latest = useRef();
  latest.current = value;
  return latest;
}

export function useListener(target, name, listener) {
  const latest = useLatest(listener);
  useEffect(() => {
    const relay = (event) => latest.current(event);
    target.addEventListener(name, relay);
    return () => target.removeEventListener(name, relay);
  }, [target, name]);
}

/** Whether the page is in view. */
function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useListener(document, "visibilitychange", () => setVisible(!document.hidden));
  return !useLocked() && visible;
}

/**
 * Runs `load` whenever `inputs` change, on `reload()`, and when the server or the session is back.
 * The last `data` stays until the next has come, so that a page does not flicker. It also outlasts
 * a reload that fails, unless the thing is gone, so that no open form is lost.
 */
export function useLoaded(load, inputs) {
  const [state, setState] = useState({});
  const of = JSON.stringify(inputs);
  const latest = useLatest({ load, of });
  const rounds = useRef({ begun: 0, ended: 0 }).current;
  const reload = async () => {
    const { load, of } = latest.current;
    const round = ++rounds.begun;
    const next = await load().then(
      (data) => ({ of, data }),
      (error) => ({ of, error }),
    );
    if (round < rounds.ended || of !== latest.current.of) return;
    rounds.ended = round;
    const isPassing = next.error && !next.error.reason?.endsWith("NOT_FOUND");
    setState((last) => (isPassing && last.of === of ? { ...next, data: last.data } : next));
  };
  const locked = useLocked();
  useListener(server, "stale", () => locked || reload());
  useEffect(() => void (locked || reload()), [of, locked]);
  return { ...state, reload, isLoading: () => rounds.begun > rounds.ended };
}

export const useCall = (method, fields = {}) => useLoaded(() => call(method, fields), fields);

/** Keeps what was loaded up to date, while it is in view and nobody is about to act on it. */
export function useRefreshed(loaded) {
  const latest = useLatest(loaded);
  const visible = useVisible();
  useEffect(() => {
    if (!visible) return;
    const timer = setInterval(() => {
      const { isLoading, reload } = latest.current;
      if (!isLoading() && !isAiming() && !document.querySelector("dialog[open]")) reload();
    }, REFRESH_MS);
    return () => clearInterval(timer);
  }, [visible]);
  return loaded;
}

/** A list that grows by a page on `more()`, which is absent after the last. A reload keeps it long. */
export function usePages(method, field, fields) {
  const shown = useRef({});
  const of = JSON.stringify(fields);
  if (shown.current.of !== of) shown.current = { of, pages: 1 };
  const loaded = useLoaded(async () => {
    const { pages } = shown.current;
    const list = { items: [] };
    for (let n = 0; n < pages && (!n || list.pageToken); n++) {
      const page = await call(method, { ...fields, pageToken: list.pageToken });
      list.items.push(...(page[field] ?? []));
      list.pageToken = page.nextPageToken;
      list.cursor ??= page.cursor;
    }
    return list;
  }, fields);
  const more = () => {
    shown.current.pages++;
    return loaded.reload();
  };
  return { ...loaded, items: loaded.data?.items ?? [], more: loaded.data?.pageToken && more };
}

/** A list of events that new ones join as they happen. It is `broken` while they cannot. */
export function useEvents(filter, pageSize, following = true) {
  const list = usePages("ListEvents", "events", { filter, pageSize });
  const [followed, setFollowed] = useState({ events: [] });
  const [broken, setBroken] = useState(false);
  const sinceLoaded = ({ after, events }) => (after === list.data ? events : []);
  const events = sinceLoaded(followed);
  // A browser opens six connections to a server, so six tabs that follow would block every call.
  const isFollowing = useVisible() && following;
  useEffect(() => {
    if (!list.data || !isFollowing) return;
    const add = (event) => {
      if (list.items.some((each) => each.eventId === event.eventId)) return;
      setFollowed((earlier) => ({ after: list.data, events: [event, ...sinceLoaded(earlier)] }));
    };
    const listed = JSON.parse(list.of).filter;
    return followEvents(listed, events[0]?.eventId ?? list.data.cursor, add, setBroken);
  }, [list.data, isFollowing]);
  const isFull = events.length >= MOST_FOLLOWED;
  useEffect(() => void (isFull && list.reload()), [isFull]);
  return { ...list, items: [...events, ...list.items], broken };
}

/** `run(work)` awaits the work, is `busy` and runs no other meanwhile, and keeps its `error`. */
export function useAction() {
  const [state, setState] = useState({});
  const running = useRef(false);
  const run = async (work) => {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({});
      settle();
    } catch (error) {
      setState({ error });
    }
    running.current = false;
  };
  return { ...state, run };
}

/**
 * A form's `values`. `set` takes the changed ones, or a function that gives them, and `field` gives
 * the properties that bind a control to one.
 */
export function useValues(initial) {
  const [values, setValues] = useState(initial);
  const set = (changes) =>
    setValues((last) => ({
      ...last,
      ...(typeof changes === "function" ? changes(last) : changes),
    }));
  const field = (name) => ({ value: values[name], onChange: (value) => set({ [name]: value }) });
  return { values, set, field };
}

/** The value once it has stopped changing. */
export function useSettled(value, milliseconds = 200) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [JSON.stringify(value)]);
  return settled;
}
