// Numbers and times, as people read them.

export const STATES = ["queued", "starting", "running", "succeeded", "failed", "cancelled"];

export const isFinal = (state) => STATES.indexOf(state) > STATES.indexOf("running");

export const capital = (word) => word[0].toUpperCase() + word.slice(1);

const NUMBER = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const TODAY = new Intl.DateTimeFormat(undefined, CLOCK);
const ANY_DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...CLOCK });
const SECONDS = [
  ["d", 86_400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

export const number = (value) => NUMBER.format(value);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? TODAY : ANY_DAY).format(date);
}

/** The time from `start` to `end`, or to now, in its two largest units. */
export function elapsed(start, end) {
  const total = Math.max(0, ((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);
  const at = SECONDS.findIndex(([unit, size]) => total >= size || unit === "s");
  const [[unit, size], lesser] = SECONDS.slice(at);
  const rest = lesser ? ` ${Math.floor((total % size) / lesser[1])}${lesser[0]}` : "";
  return `${Math.floor(total / size)}${unit}${rest}`;
}

/** "3.5 of 16", or "12 of 58 GiB". */
export function share(resource, used, total) {
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource))
    return `${number(used)} of ${number(total)}`;
  const [size, unit] = total >= 2 ** 40 ? [2 ** 40, "TiB"] : [2 ** 30, "GiB"];
  return `${number(used / size)} of ${number(total / size)} ${unit}`;
}

/** A message's first line, which may have led on to a list. */
export const headline = (message) => message.split("\n", 1)[0].replace(/:$/, ".");
