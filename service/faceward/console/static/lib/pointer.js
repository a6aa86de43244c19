// Keeps a second click off whatever the first one brings under the pointer.

const SAME_SPOT_PIXELS = 6;
const REACTION_MS = 500;
const AIMING_MS = 1_000;

let last; // the last click
let quietUntil = 0;
let moved = -Infinity;

/** Call it when the last click's work is done, which a slow network may make much later. */
export function settle() {
  quietUntil = performance.now() + REACTION_MS;
}

/** Whether the user may be about to click, so that nothing should move by itself. */
export const isAiming = () => performance.now() - moved < AIMING_MS;

export function ignoreDoubleClicks() {
  const refuse = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onClick = (event) => {
    if (!event.detail) return; // from the keyboard or a script
    const isSameSpot = last && Math.hypot(event.x - last.x, event.y - last.y) <= SAME_SPOT_PIXELS;
    const isSecond = event.detail > 1 || (isSameSpot && performance.now() < quietUntil);
    if (isSecond && event.target.closest("button, a, dialog .check")) return refuse(event);
    last = event;
    quietUntil = 0;
  };
  const onKey = (event) =>
    event.repeat && event.key === "Enter" && !event.target.matches("textarea") && refuse(event);
  addEventListener("click", onClick, true);
  addEventListener("keydown", onKey, true);
  addEventListener("pointermove", () => (moved = performance.now()));
}
