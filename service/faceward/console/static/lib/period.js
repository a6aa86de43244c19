// The span of time that a choice of days and times means, in the browser's zone.
import { toField } from "./format.js";

export const PERIODS = [
  ["", "Any time"],
  ["today", "Today"],
  ["yesterday", "Yesterday"],
  ["day", "A chosen day"],
  ["days", "Several days"],
];

const MINUTE_MS = 60_000;

function daysAgo(days) {
  const date = new Date();
  date.setDate(date.getDate() - days);
  return toField(date).slice(0, 10);
}

/** `startTime` and `endTime`, with all of the last minute, or else the `problem`. */
export function spanOf({ period, day, lastDay, from, until }) {
  if (!period) return {};
  const first = { today: daysAgo(0), yesterday: daysAgo(1) }[period] ?? day;
  const last = period === "days" ? lastDay : first;
  const start = Date.parse(`${first}T${from || "00:00"}`);
  const end = Date.parse(`${last}T${until || "23:59"}`) + MINUTE_MS;
  if (!(first && last && start > 0 && end > 0)) {
    return {
      problem: period === "days" ? "Choose the first and the last day." : "Choose the day.",
    };
  }
  if (end <= start) return { problem: "The end is before the start." };
  return { startTime: new Date(start).toISOString(), endTime: new Date(end).toISOString() };
}
