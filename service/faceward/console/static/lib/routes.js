// The address after the # names the page and what it shows: #person?id=007&collection=staff.
import { queryOf } from "./api.js";
import { useListener, useValues } from "./hooks.js";
import { useLayoutEffect, useState } from "./ui.js";

function current() {
  const [page, query] = location.hash.slice(1).split("?");
  return { page, values: Object.fromEntries(new URLSearchParams(query)) };
}

/** A link stays in the collection that the address names, also when it opens a new tab. */
export function linkTo(page, values = {}) {
  const query = queryOf({ collection: current().values.collection, ...values });
  return `#${page}${query && `?${query}`}`;
}

export const goTo = (page, values) => (location.hash = linkTo(page, values));

/** Changes the address without a step in the history. */
export function amendAddress(changes) {
  const { page, values } = current();
  history.replaceState(null, "", linkTo(page, { ...values, ...changes }));
}

/** `visit` counts the user's moves from page to page. */
export function useRoute() {
  const [route, setRoute] = useState(() => ({ ...current(), visit: 0 }));
  useListener(window, "hashchange", () =>
    setRoute(({ visit }) => ({ ...current(), visit: visit + 1 })),
  );
  return route;
}

/** A form's values, kept in the address so that Back and a reload find them again. */
export function useAddressValues(...names) {
  const form = useValues(() =>
    Object.fromEntries(names.map((name) => [name, current().values[name] ?? ""])),
  );
  useLayoutEffect(() => amendAddress(form.values), [form.values]);
  return form;
}
