// A person's groups, badges and dates, as the forms that add and change people both ask for them.
import { lines } from "../lib/format.js";
import { useCall } from "../lib/hooks.js";
import { html, useSession } from "../lib/ui.js";
import { Notice } from "./Feedback.js";
import { Input, Lines } from "./Fields.js";
import { GroupPicker } from "./GroupPicker.js";
import { admits, whyNot } from "./PersonDoors.js";

function DoorWarning({ values }) {
  const { data } = useCall("PreviewAdmission", {
    collection: useSession().collection,
    groups: { names: values.groups },
    hasBadge: lines(values.badges).length > 0,
  });
  if (!data || data.doors?.some(admits)) return;
  const reasons = [...new Set(data.doors?.map(whyNot) ?? ["There is no door yet"])];
  return html`<${Notice} tone="warn">No door would admit them now. ${reasons.join(". ")}.<//>`;
}

/** `untilHint` says what the end date leads to. Without one, the dates are not asked for. */
export function EntryFields({ form: { values, field }, untilHint }) {
  return html`
    <${GroupPicker} hint="Some doors admit only certain groups." ...${field("groups")} />
    <${Lines} label="Badges" hint="Optional: a number on each line." ...${field("badges")} />
    <${DoorWarning} values=${values} />
    ${
      untilHint &&
      html`<div class="pair">
        <${Input}
          label="May enter from"
          type="datetime-local"
          hint="Empty means now."
          ...${field("from")}
        />
        <${Input}
          label="Until"
          type="datetime-local"
          hint="${untilHint} Empty means no end."
          ...${field("until")}
        />
      </div>`
    }
  `;
}
