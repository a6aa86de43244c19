// What a page says while it waits, has nothing to show, or has failed.
import { withLocalTimes } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { html } from "../lib/ui.js";

/** The server's messages put names and commands between backticks. */
export const withCode = (text) =>
  text?.split(/`([^`]+)`/).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

export const Problem = ({ error }) =>
  error && html`<p class="notice bad" role="alert">${withCode(withLocalTimes(error.message))}</p>`;

export const Notice = ({ tone = "plain", children }) =>
  html`<p class="notice ${tone}" role="status">${children}</p>`;

/** The entries of `facts` that have a value, each beside its name. */
export const Facts = ({ facts }) => html`
  <dl>
    ${Object.entries(facts).map(
      ([term, fact]) =>
        fact &&
        html`<dt>${term}</dt>
          <dd><bdi>${fact}</bdi></dd>`,
    )}
  </dl>
`;

export const Empty = ({ title, children }) => html`
  <div class="empty">
    <p class="title">${title}</p>
    <p>${children}</p>
  </div>
`;

/** `children` is a function of the data, and is called once that is there. */
export function Loaded({ state, children }) {
  const { data, error } = state;
  if (!data && !error) return html`<p class="faint" role="status">Loading…</p>`;
  const isAnnounced = data && error?.reason === "UNAVAILABLE"; // by the bar at the top
  return html`<${Problem} error=${!isAnnounced && error} />${data && children(data)}`;
}

export const Badge = ({ label, tone }) => html`<span class="badge ${tone}">${label}</span>`;

export const OnOrOff = ({ on }) =>
  html`<${Badge} label=${on ? "On" : "Off"} tone=${on ? "good" : "plain"} />`;

/** A button that runs `work`, and says so if that fails. */
export function ActionButton({ work, kind = "", children, ...attributes }) {
  const action = useAction();
  const press = () => action.run(work);
  return html`
    <button type="button" class=${kind} aria-busy=${action.busy} onClick=${press} ...${attributes}>
      ${children}
    </button>
    <${Problem} error=${action.error} />
  `;
}

export const More = ({ list }) =>
  list.more && html`<div class="more"><${ActionButton} work=${list.more}>Show more<//></div>`;
