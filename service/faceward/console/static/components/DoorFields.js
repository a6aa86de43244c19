// A door's settings, as the forms that add and change doors both ask for them.
import { lines, timeZone } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Checkbox, Lines, Select } from "./Fields.js";
import { GroupPicker } from "./GroupPicker.js";

export const MODES = { MODE_FACE: "A face", MODE_BADGE_AND_FACE: "A badge and a face" };

export const valuesOf = (door) => ({
  groups: door.groups ?? [],
  mode: door.mode ?? "MODE_FACE",
  hours: door.hours?.join("\n") ?? "",
  holidays: door.holidays?.join("\n") ?? "",
  timeZone: door.timeZone ?? timeZone,
  liveness: Boolean(door.liveness),
});

/** As CreateKey takes them. Holidays and a zone mean nothing without hours. */
export function settingsOf({ groups, mode, liveness, ...values }) {
  const hours = lines(values.hours);
  const calendar = { holidays: lines(values.holidays), timeZone: values.timeZone };
  return { groups, mode, liveness, hours, ...(hours.length ? calendar : { holidays: [] }) };
}

export function DoorFields({ form: { values, field } }) {
  const zones = new Set([values.timeZone, timeZone, ...Intl.supportedValuesOf("timeZone")]);
  return html`
    <${GroupPicker}
      hint="Only their members are let in. With none, everyone is."
      ...${field("groups")}
    />
    <${Select} label="It asks for" options=${Object.entries(MODES)} ...${field("mode")} />
    <${Lines}
      label="Hours"
      hint="One on each line, such as staff=Mon-Fri 07:00-19:00. Empty means always. Once there are some, nobody enters outside them."
      ...${field("hours")}
    />
    ${
      values.hours.trim() &&
      html`<div class="pair">
        <${Lines}
          label="Holidays"
          hint="One on each line, such as 2030-12-25."
          ...${field("holidays")}
        />
        <${Select}
          label="Time zone"
          options=${[...zones].sort().map((zone) => [zone, zone])}
          ...${field("timeZone")}
        />
      </div>`
    }
    <${Checkbox}
      label="Check that the face is live"
      hint="Without this, a photo opens the door. Turn it off only if the camera has its own check."
      ...${field("liveness")}
    />
  `;
}
