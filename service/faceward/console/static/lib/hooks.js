// Loading data into components, and running what a user asks for.
import { call, server } from "./api.js";
import { useEffect, useRef, useState } from "./ui.js";

export function useListener(target, name, listener) {
  const latest = useRef();
  latest.current = listener;
  useEffect(() => {
    const relay = (event) => latest.current(event);
    target.addEventListener(name, relay);
    return () => target.removeEventListener(name, relay);
  }, [target, name]);
}

/**
 * Runs `load` whenever `inputs` change, on `reload()`, and when a lost server is back.
 * The last `data` stays until the next has come, so that a page does not flicker.
 */
export function useLoaded(load, inputs) {
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((n) => n + 1);
  useListener(server, "back", reload);
  useEffect(() => {
    let wanted = true;
    load().then(
      (data) => wanted && setState({ data }),
      (error) => wanted && setState({ error }),
    );
    return () => (wanted = false);
  }, [JSON.stringify(inputs), round]);
  return { ...state, reload };
}

export const useCall = (method, fields = {}) => useLoaded(() => call(method, fields), fields);

/** A list that grows by a page on `more()`, which is absent after the last page. */
export function usePages(method, field, fields) {
  const first = useCall(method, fields);
  const [later, setLater] = useState({ pages: [] });
  const pages = [first.data ?? {}, ...(later.of === first.data ? later.pages : [])];
  const pageToken = pages.at(-1).nextPageToken;
  const more = async () => {
    const page = await call(method, { ...fields, pageToken });
    setLater({ of: first.data, pages: [...pages.slice(1), page] });
  };
  return { ...first, items: pages.flatMap((page) => page[field] ?? []), more: pageToken && more };
}

/** `run(work)` awaits the work, is `busy` meanwhile, and keeps its `error`. */
export function useAction() {
  const [state, setState] = useState({});
  const run = async (work) => {
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error });
    }
  };
  return { ...state, run };
}

/** Whether the tab is in view. */
export function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useListener(document, "visibilitychange", () => setVisible(!document.hidden));
  return visible;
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
