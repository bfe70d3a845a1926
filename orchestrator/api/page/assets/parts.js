// The pieces that several views are made of.

import { h } from "./dom.js";
import { capital, clock, share, withoutEscapes, zonedClock } from "./format.js";

const TONES = {
  queued: "plain",
  starting: "busy",
  running: "busy",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
  // Of a schedule.
  active: "good",
  paused: "plain",
  late: "warn",
  blocked: "warn",
  // Of a cluster.
  ready: "good",
  draining: "warn",
  drained: "plain",
  unreachable: "bad",
  lost: "bad",
  // Of a slot with no job to show.
  run: "plain",
  skipped: "plain",
  missed: "warn",
};
const RESOURCE_NAMES = new Map([
  ["nodes", "Nodes"],
  ["cpu", "CPU"],
  ["memory", "Memory"],
]);

export const toneOf = (state) => TONES[state];

export function stateBadge(state) {
  return h("span", { class: `state ${state} ${toneOf(state)}` }, capital(state));
}

export function scheduleBadge({ paused, reason }) {
  const obstacle = reason?.code === "no_owner" ? "blocked" : "late";
  return stateBadge(paused ? "paused" : reason ? obstacle : "active");
}

export function time(moment) {
  return h("time", { datetime: moment, title: new Date(moment).toString() }, clock(moment));
}

export function zonedTime(moment, timeZone) {
  const attributes = { datetime: moment, title: new Date(moment).toString() };
  return h("time", attributes, zonedClock(moment, timeZone));
}

export const scheduleAddress = (name) => `#/schedules/${encodeURIComponent(name)}`;

export const jobsAddress = (filter) => `#/jobs?${new URLSearchParams(filter)}`;

export const nodesAddress = (cluster) => `#/nodes?${new URLSearchParams({ cluster })}`;

export const jobAddress = (id) => `#/jobs/${encodeURIComponent(id)}`;

/** With no executor, it is the driver's log. */
export function logAddress(id, executor = null) {
  return `${jobAddress(id)}/log${executor === null ? "" : `?${new URLSearchParams({ executor })}`}`;
}

export const isWebAddress = (url) => /^https?:\/\//i.test(url) && URL.canParse(url);

export const clusterLink = (name) => h("a", { href: "#/clusters" }, name);

export const jobLink = (id) => h("a", { href: jobAddress(id) }, h("code", {}, id));

/** `tagOf` makes the element for a text, if it is to be more than a plain tag. */
export function tags(texts, tagOf = (text) => h("span", { class: "tag plain" }, text)) {
  return h("span", { class: "tags" }, texts.map(tagOf));
}

/** A reason or a problem: what is wrong, and what to do. `corner` is a control for its header. */
export function reasonCard({ code, message, remedy }, tone, corner) {
  return h(
    "div",
    { class: `reason ${tone}` },
    (code || corner) && h("header", {}, code && h("code", { class: "code" }, code), corner),
    prose(message),
    Boolean(remedy) && h("div", { class: "remedy" }, h("strong", {}, "Remedy"), prose(remedy)),
  );
}

/** A fault's line is a button, with which the view that has the file can go there. */
export function problemCards(problem) {
  if (!problem.errors.length) return reasonCard(problem, "bad");
  return problem.errors.map(({ field, line, ...fault }) => {
    const place = { type: "button", class: "link line", "data-line": line };
    const corner = line && h("button", place, `Line ${line}`);
    return reasonCard({ ...fault, code: field || null }, "bad", corner);
  });
}

/** Berth's messages have `code` in backticks, lists, indented YAML, and a driver's last lines. */
export function prose(text) {
  const [said, quoted] = withoutEscapes(text).split(/(?<=Its last lines:)\n(.*)/s);
  const blocks = said.split(/((?:^ {2}.*\n?)+|(?:^- .*\n?)+)/m).filter((block) => block.trim());
  return h("div", { class: "prose" }, blocks.map(proseBlock), quoted ? h("pre", {}, quoted) : null);
}

function proseBlock(block) {
  const inline = (line) =>
    line.split(/`([^`\n]+)`/).map((piece, at) => (at % 2 ? h("code", {}, piece) : piece));
  if (block.startsWith("  ")) return h("pre", {}, block.replace(/^ {2}/gm, "").trimEnd());
  if (!block.startsWith("- ")) return h("p", {}, inline(block.trim()));
  return h(
    "ul",
    {},
    block
      .trim()
      .split("\n")
      .map((line) => h("li", {}, inline(line.slice(2)))),
  );
}

export function emptyState(title, ...lines) {
  return h("div", { class: "empty" }, h("h2", {}, title), lines.map(prose));
}

/** `columns` are [heading, class], and each row is [key, ...cells]. */
export function table(caption, columns, rows) {
  const headings = columns.map(([text, kind]) => h("th", { scope: "col", class: kind }, text));
  const body = rows.map(([key, ...cells]) =>
    h(
      "tr",
      { "data-key": key },
      cells.map((cell, at) => h("td", { class: columns[at][1] }, cell)),
    ),
  );
  return h(
    "table",
    {},
    h("caption", { class: "unseen" }, caption),
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, body),
  );
}

/** `facts` are [name, value], and those with no value are left out. */
export function factList(facts) {
  const given = facts.filter(([, value]) => value || value === 0);
  return h(
    "dl",
    { class: "facts card" },
    given.map(([name, value]) =>
      h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value)),
    ),
  );
}

/** Like `factList`, with each name beside its value. */
export function definitions(facts) {
  const rows = facts.filter(([, value]) => value);
  return (
    rows.length > 0 &&
    h(
      "dl",
      {},
      rows.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
    )
  );
}

export function attemptCard({ number, state }, ...content) {
  return h(
    "article",
    { class: "attempt card", "data-key": number },
    h("header", {}, h("h3", {}, `Attempt ${number}`), stateBadge(state)),
    content,
  );
}

/** How full something is. */
export function gauge(resource, used, total, label = "") {
  return bar([label, share(resource, used, total)], total ? used / total : 0);
}

/** With no tone, it warns when nearly full. It is an SVG, as the page may have no inline style. */
export function bar(text, fraction, tone) {
  const percent = Math.min(100, Math.round(100 * fraction));
  return h(
    "span",
    { class: `gauge ${tone ?? (percent >= 90 ? "warn" : "busy")}` },
    h("span", {}, text),
    h("svg", { "aria-hidden": "true" }, h("rect", { width: `${percent}%`, height: "100%" })),
  );
}

/** A gauge for each limit of a pool or a queue, and a figure for what it uses with no limit. */
export function limitGauges({ limits, used }) {
  const lines = Object.keys({ ...used, ...limits }).map((resource) => {
    const label = `${RESOURCE_NAMES.get(resource) ?? resource}: `;
    return resource in limits
      ? gauge(resource, used[resource], limits[resource], label)
      : h("span", { class: "gauge faint" }, `${label}${share(resource, used[resource])}, no limit`);
  });
  return h("div", { class: "traits" }, lines);
}
