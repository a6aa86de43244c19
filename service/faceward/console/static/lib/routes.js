// The address after the # names the page and its arguments: #person?id=007.
import { useListener } from "./hooks.js";
import { useState } from "./ui.js";

export function linkTo(page, values = {}) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value));
  return `#${page}${query.size ? `?${query}` : ""}`;
}

export const goTo = (page, values) => (location.hash = linkTo(page, values));

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useListener(window, "hashchange", () => setHash(location.hash));
  const [page, query] = hash.slice(1).split("?");
  return { hash, page, values: Object.fromEntries(new URLSearchParams(query)) };
}
