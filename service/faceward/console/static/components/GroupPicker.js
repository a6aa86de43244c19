// A choice among the groups that people or doors have. A new one takes a step of its own.
import { call, callAll } from "../lib/api.js";
import { useLoaded } from "../lib/hooks.js";
import { html, useLayoutEffect, useRef, useSession, useState } from "../lib/ui.js";
import { Problem } from "./Feedback.js";
import { Checkbox, Input } from "./Fields.js";

const isSame = (a) => (b) => a.toLowerCase() === b.toLowerCase();

function NewGroup({ onDone }) {
  const [name, setName] = useState("");
  const row = useRef();
  const input = () => row.current.querySelector("input");
  useLayoutEffect(() => input().focus(), []);
  useLayoutEffect(() => input().setCustomValidity(name && "Add this group, or clear it."), [name]);
  const add = (event) => {
    event.preventDefault();
    onDone(name.trim());
  };
  const onKeyDown = (event) => event.key === "Enter" && add(event);
  return html`
    <div class="row bottom" ref=${row}>
      <${Input} label="The new group" value=${name} onChange=${setName} onKeyDown=${onKeyDown} />
      <button type="button" onClick=${add}>Add the group</button>
    </div>
  `;
}

export function GroupPicker({ hint, value, onChange }) {
  const { collection } = useSession();
  const [adding, setAdding] = useState(false);
  const [own, setOwn] = useState(value); // which stay on offer when they are unticked
  const known = useLoaded(async () => {
    const [inUse, { doorGroups = [] }] = await Promise.all([
      callAll("ListGroups", "groups", { collection }),
      call("PreviewAdmission", { collection }),
    ]);
    return { inUse: inUse.map((group) => group.name), doorGroups };
  }, [collection]);
  const { inUse = [], doorGroups = [] } = known.data ?? {};
  const offered = [...own, ...inUse, ...doorGroups]
    .filter((name, index, all) => all.findIndex(isSame(name)) === index)
    .sort((a, b) => a.localeCompare(b));

  const choose = (name, isChosen) =>
    onChange([...value.filter((each) => !isSame(name)(each)), ...(isChosen ? [name] : [])]);
  const add = (typed) => {
    setAdding(false);
    if (!typed) return;
    const name = offered.find(isSame(typed)) ?? typed;
    setOwn([...own, name]);
    choose(name, true);
  };
  const box = (name) => html`
    <${Checkbox}
      key=${name}
      label=${name}
      hint=${known.data && !inUse.some(isSame(name)) && "Nobody is in it yet."}
      value=${value.some(isSame(name))}
      onChange=${(isChosen) => choose(name, isChosen)}
    />
  `;
  return html`
    <fieldset>
      <legend>Groups</legend>
      <small>${hint}</small>
      <div class="choices">${offered.map(box)}</div>
      <${Problem} error=${known.error} />
      ${
        adding
          ? html`<${NewGroup} onDone=${add} />`
          : html`<button type="button" class="link" onClick=${() => setAdding(true)}>
              New group
            </button>`
      }
    </fieldset>
  `;
}
