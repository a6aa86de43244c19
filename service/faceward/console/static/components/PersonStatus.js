// Whether a person may enter now, as the server says.
import { html } from "../lib/ui.js";
import { reasonInWords } from "../lib/words.js";
import { Badge } from "./Feedback.js";

const BARS = {
  BANNED: { label: "Banned", tone: "bad" },
  SUSPENDED: { label: "Suspended", tone: "warn" },
  EXPIRED: { label: "Ended", tone: "plain" },
  NOT_YET_VALID: { label: "Not started", tone: "plain" },
};

export function PersonStatus({ person: { barredReason } }) {
  if (!barredReason) return html`<${Badge} label="Active" tone="good" />`;
  const bar = BARS[barredReason] ?? { label: reasonInWords(barredReason), tone: "bad" };
  return html`<${Badge} ...${bar} />`;
}
