// What one attempt's driver and executors requested, beside what they used.

import { h } from "./dom.js";
import { capital, counted, duration, isFinal, mebibytes, number, percent } from "./format.js";
import { attemptCard, bar, definitions, prose } from "./parts.js";

const ROLES = { driver: "Driver", executor: "Executors" };
const MEMORY_NAMES = { heap: "heap", overhead: "overhead", python: "Python memory" };

/** The attempt's card on the Usage tab. */
export function attemptUsage(attempt, job) {
  const { usage, outOfMemory } = attempt;
  const role = (name) =>
    drawRole(name, usage[name], outOfMemory?.role === name ? outOfMemory.memory : null);
  const note = whyUnmeasured(attempt);
  return attemptCard(
    attempt,
    definitions(sizingFacts(attempt, job)),
    note && h("div", { class: "faint" }, prose(note)),
    usage && h("div", { class: "columns" }, Object.keys(ROLES).map(role)),
  );
}

/** Return [name, value] for how `sizing: auto` sized the attempt, and for what ran out. */
export function sizingFacts(attempt, job) {
  const { outOfMemory: short } = attempt;
  const who = short?.role === "driver" ? "The driver's" : "An executor's";
  const resizes = resizesBefore(attempt, job).map(({ detail }) => detail);
  return [
    ["Resized", resizes.join(" ") || null],
    ["Ran out", short && h("span", { class: "toned bad" }, `${who} ${MEMORY_NAMES[short.memory]}`)],
  ];
}

/** Each measured role's peak memory, on one line. */
export function peakSummary({ usage }) {
  const measured = Object.keys(ROLES).filter((name) => usage?.[name].used?.peakTotalMib);
  const peaks = measured.map((name) => {
    const { used, requested } = usage[name];
    return `${name} ${number(used.peakTotalMib)} of ${mebibytes(memoryOf(requested))}`;
  });
  return peaks.length ? capital(peaks.join(", ")) : null;
}

export const memoryOf = (size) =>
  size.heapMib + size.overheadMib + size.offHeapMib + size.pythonMib;

/** An action does not name its attempt, which is the first that was launched after it. */
function resizesBefore(attempt, { attempts, actions }) {
  const previous = attempts.find((each) => each.number === attempt.number - 1);
  if (!previous && attempt.number > 1) return [];
  const after = previous ? Date.parse(previous.createdAt) : 0;
  const isBetween = (moment) => after < moment && moment <= Date.parse(attempt.createdAt);
  return actions.filter(({ type, time }) => type === "resize" && isBetween(Date.parse(time)));
}

function whyUnmeasured({ usage, state }) {
  if (!usage) return "No usage was recorded for this attempt.";
  if (usage.driver.used || usage.executor.used) return usage.notMeasured;
  if (usage.notMeasured) return `Not measured. ${usage.notMeasured}`;
  return isFinal(state) ? "Not measured." : "Not measured yet.";
}

function drawRole(name, role, ranOut) {
  return h(
    "section",
    { class: "traits role", "data-key": name },
    h("h4", {}, ROLES[name], h("span", { class: "aside" }, describePod(role.requested))),
    definitions([...memoryFacts(role, ranOut), ...(role.used ? workFacts(role) : [])]),
  );
}

function describePod({ cores, cpuRequest }) {
  const request = cpuRequest === cores ? "" : `, requesting ${cpuRequest} CPU`;
  return ` ${counted(cores, "core")} a pod${request}`;
}

function memoryFacts({ requested, used }, ranOut) {
  const fact = (kind, peak, asked, note) => {
    if (!peak && !asked) return null;
    const mark = kind === ranOut && [" ", h("strong", { class: "toned bad" }, "ran out")];
    const aside = peak > 0 && note && h("p", { class: "why" }, note);
    if (!peak) return [`${mebibytes(asked)} requested`, mark]; // Spark gives 0 for no sample.
    if (!asked) return [mebibytes(peak), mark, h("p", { class: "why" }, "Part of the overhead")];
    const text = [`${number(peak)} of ${mebibytes(asked)}`, mark];
    return [bar(text, peak / asked, mark ? "bad" : "busy"), aside];
  };
  const peaks = used ?? {};
  return [
    ["Memory", fact("all", peaks.peakTotalMib, memoryOf(requested))],
    ["Heap", fact("heap", peaks.peakHeapMib, requested.heapMib, aboutHeap(peaks))],
    ["Overhead", fact("overhead", peaks.peakNonHeapMib, requested.overheadMib, "The JVM's part")],
    ["Off-heap", fact("offHeap", peaks.peakOffHeapMib, requested.offHeapMib)],
    ["Python", fact("python", peaks.peakPythonMib, requested.pythonMib)],
  ];
}

function aboutHeap({ peakRetainedMib: retained, peakUnifiedMib: unified }) {
  const parts = [
    "With garbage",
    retained && `${mebibytes(retained)} without new objects`,
    unified && `${mebibytes(unified)} of Spark's own data`,
  ];
  return parts.filter(Boolean).join("; ");
}

function workFacts({ requested, podSeconds, used }) {
  const { cpuSeconds, taskSeconds, gcSeconds, spilledMib } = used;
  const asked = requested.cpuRequest * podSeconds;
  const cpu = `${seconds(cpuSeconds)}, with ${seconds(asked)} requested`;
  const [whole, ofWhat] = taskSeconds ? [taskSeconds, "task time"] : [podSeconds, "the time"];
  const gcShare = whole ? `, ${percent(gcSeconds / whole)} of ${ofWhat}` : "";
  return [
    ["CPU time", asked ? bar(cpu, cpuSeconds / asked, "busy") : seconds(cpuSeconds)],
    ["Task time", taskSeconds > 0 && seconds(taskSeconds)],
    ["GC", seconds(gcSeconds) + gcShare],
    ["Spill", spilledMib ? `${mebibytes(spilledMib)} to disk` : "None"],
  ];
}

const seconds = (total) => (total < 60 ? `${number(total)}s` : duration(total));
