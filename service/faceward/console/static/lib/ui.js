// Preact, with templates in place of JSX. A value in a template is always text, never markup.
import { createContext, h } from "../vendor/preact.js";
import htm from "../vendor/htm.js";
import { useContext } from "../vendor/hooks.js";

export { render } from "../vendor/preact.js";
export { useEffect, useId, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";

export const html = htm.bind(h);

/** The signed-in `key`, what it `may` do, the chosen `collection`, and that one's `settings`. */
export const Session = createContext(null);
export const useSession = () => useContext(Session);

/** Whether the session has ended, and the page is hidden until someone signs in. */
export const Locked = createContext(false);
export const useLocked = () => useContext(Locked);
