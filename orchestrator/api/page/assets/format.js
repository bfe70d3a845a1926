// Numbers, times and text, as people read them.

export const STATES = ["queued", "starting", "running", "succeeded", "failed", "cancelled"];

export const isFinal = (state) => STATES.indexOf(state) > STATES.indexOf("running");

export const capital = (word) => word[0].toUpperCase() + word.slice(1);

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const HOURS = new Intl.NumberFormat("en", {
  maximumFractionDigits: 0,
  maximumSignificantDigits: 3,
  roundingPriority: "morePrecision",
});
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const TODAY = new Intl.DateTimeFormat(undefined, CLOCK);
const ANY_DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...CLOCK });
const WHOLE_DATE = { year: "numeric", month: "short", day: "numeric", timeZoneName: "short" };
const FORMAT_BY_ZONE = new Map();
const SECONDS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];
const LONGEST_COMMAND_LINE = 240;
// A terminal's colours, cursor moves, titles and links, whole or cut short.
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~]?)/g;
const OPEN_ESCAPE = /\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b\n]*\x1b?|[ -/]*)$/;

export const number = (value) => NUMBER.format(value);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const mebibytes = (mib) => `${number(mib)} MiB`;

/** Core-hours or GiB-hours, of which a short job has thousandths and a queue millions. */
export const hours = (amount) => HOURS.format(amount);

/** It is never rounded to none or to all. */
export function percent(fraction) {
  const whole = Math.round(100 * fraction);
  if (whole === 0 && fraction > 1e-9) return "<1%";
  return whole === 100 && fraction < 1 - 1e-9 ? ">99%" : `${whole}%`;
}

export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? TODAY : ANY_DAY).format(date);
}

/** The whole date and the time in a zone, which it names. With no zone, it is the browser's. */
export function zonedClock(time, timeZone) {
  if (!FORMAT_BY_ZONE.has(timeZone)) FORMAT_BY_ZONE.set(timeZone, formatIn(timeZone));
  return FORMAT_BY_ZONE.get(timeZone).format(new Date(time));
}

function formatIn(timeZone) {
  try {
    return new Intl.DateTimeFormat(undefined, { ...WHOLE_DATE, ...CLOCK, timeZone });
  } catch {
    return formatIn("UTC"); // The server's tz database may have zones that the browser's lacks.
  }
}

/** The time from `start` to `end`, or to now. */
export function elapsed(start, end) {
  return duration(Math.max(0, ((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000));
}

/** A number of seconds, in its two largest units. */
export function duration(total) {
  const at = SECONDS.findIndex(([unit, size]) => total >= size || unit === "s");
  const [[unit, size], lesser] = SECONDS.slice(at);
  const rest = lesser ? ` ${Math.floor((total % size) / lesser[1])}${lesser[0]}` : "";
  return `${Math.floor(total / size)}${unit}${rest}`;
}

/** "3.5 of 16", or "12 of 58 GiB". With no total, "3.5" or "12 GiB". */
export function share(resource, used, total) {
  const isBytes = /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);
  const inBytes = (total ?? used) >= 2 ** 40 ? [2 ** 40, " TiB"] : [2 ** 30, " GiB"];
  const [size, unit] = isBytes ? inBytes : [1, ""];
  return `${number(used / size)}${total === undefined ? "" : ` of ${number(total / size)}`}${unit}`;
}

export const pairsOf = (labels) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

/** Quote an argument as a shell would need it, so that its ends can be seen. */
export const quoted = (word) =>
  /^$|[\s'"]/.test(word) ? `'${word.replaceAll("'", "'\\''")}'` : word;

/** Arguments on one line. A long one loses its middle, as similar jobs differ at the ends. */
export function commandLine(args) {
  const [line, half] = [(args ?? []).map(quoted).join(" "), LONGEST_COMMAND_LINE / 2];
  return line.length > 2 * half ? `${line.slice(0, half)} … ${line.slice(-half)}` : line;
}

export const withoutEscapes = (text) => text.replace(ESCAPES, "");

/** The end of `text`, if it is the start of an escape sequence. */
export const openEscape = (text) => OPEN_ESCAPE.exec(text)?.[0] ?? "";

/** A message's first line, which may have led on to a list. */
export const headline = (message) => withoutEscapes(message.split("\n", 1)[0]).replace(/:$/, ".");

/** A headline for a label or a tooltip, which can't show `code`. */
export const plainHeadline = (message) => headline(message).replaceAll("`", "");
