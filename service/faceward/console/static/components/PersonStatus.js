// Whether a person may enter now.
import { html } from "../lib/ui.js";
import { STATUSES } from "../lib/words.js";
import { Badge } from "./Feedback.js";

function statusOf(person) {
  if (person.status !== "PERSON_STATUS_ACTIVE") return STATUSES[person.status];
  if (new Date(person.expireTime) <= Date.now()) return { label: "Ended", tone: "plain" };
  if (new Date(person.startTime) > Date.now()) return { label: "Not started", tone: "plain" };
  return STATUSES[person.status];
}

export const PersonStatus = ({ person }) => html`<${Badge} ...${statusOf(person)} />`;
