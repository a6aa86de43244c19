// Times and numbers, in the browser's own zone and language.

const clock = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/** Today's times go without their date. */
export function when(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
}

export const dateAndTime = (time) => calendar.format(new Date(time));

export const timeZone = clock.resolvedOptions().timeZone;

/** A text of the server's, with its times as the reader's clock shows them. */
export const withLocalTimes = (text) =>
  text.replace(/\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d:\d\d)/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : dateAndTime(time),
  );

export const count = (number, one, many = `${one}s`) =>
  `${(number ?? 0).toLocaleString()} ${number === 1 ? one : many}`;

/** Such as "a, b, c and 21 more". */
export function firstFew(items, shown = 3) {
  const first = items.slice(0, shown).join(", ");
  return items.length > shown ? `${first} and ${items.length - shown} more` : first;
}

export const oneIn = (rate) => `1 in ${Number((1 / rate).toPrecision(2)).toLocaleString()}`;

/** The value of a datetime-local field, as the API takes it. */
export const fromField = (value) => (value ? new Date(value).toISOString() : undefined);

export function toField(time) {
  if (!time) return "";
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
