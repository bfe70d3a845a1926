// A schedule's slots: as a strip of marks, and as a table with causes and remedies.

import { h } from "./dom.js";
import { plainHeadline, zonedClock } from "./format.js";
import { jobAddress, jobLink, prose, stateBadge, table, toneOf, zonedTime } from "./parts.js";

const TRIGGERS = { manual: "on request", backfill: "by a backfill" };
const COLUMNS = [
  ["Slot", "slot-column"],
  ["Outcome", "outcome-column"],
  ["Job, or cause and remedy", ""],
];
const MOVES = {
  ArrowLeft: (item) => item.previousElementSibling,
  ArrowRight: (item) => item.nextElementSibling,
  Home: (item) => item.parentElement.firstElementChild,
  End: (item) => item.parentElement.lastElementChild,
};

/** The recent slots, oldest first. Tab stops once at a strip, or a page would have 1,000 stops. */
export function slotStrip({ name, recentSlots, timeZone }) {
  if (!recentSlots.length) return h("span", { class: "why" }, "No slots yet");
  const label = `Recent slots of ${name}, oldest first`;
  const focused = document.activeElement.closest(".strip li");
  const focusedSlot = focused?.parentElement.ariaLabel === label && focused.dataset.key;
  const stop = recentSlots.find(({ slot }) => slot === focusedSlot) ?? recentSlots[0];
  return h(
    "ol",
    { class: "strip", "aria-label": label },
    recentSlots
      .toReversed()
      .map((slot) => h("li", { "data-key": slot.slot }, cell(slot, timeZone, slot === stop))),
  );
}

/** Let the arrow keys, Home and End move along the strips in `box`. */
export function steerStrips(box) {
  box.addEventListener("keydown", (event) => {
    const item = event.target.closest(".strip li");
    if (!item || !Object.hasOwn(MOVES, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    MOVES[event.key](item)?.firstChild.focus();
  });
  box.addEventListener("focusin", ({ target }) => {
    for (const each of target.closest(".strip")?.querySelectorAll(".cell") ?? []) {
      each.tabIndex = each === target ? 0 : -1;
    }
  });
}

/** What the marks mean. It is for the eye only, as each cell has a label. */
export function stripLegend() {
  const marks = ["succeeded", "failed", "running", "queued", "cancelled", "skipped", "missed"];
  return h("p", { class: "legend", "aria-hidden": "true" }, marks.map(stateBadge));
}

export function slotTable(slots, timeZone) {
  return table(
    "Slots, newest first",
    COLUMNS,
    slots.map((slot) => [
      slot.slot,
      zonedTime(slot.slot, timeZone),
      stateBadge(slot.jobState ?? slot.outcome),
      slot.reason ? causeAndRemedy(slot.reason) : jobOf(slot),
    ]),
  );
}

function cell(slot, timeZone, isStop) {
  const { jobId, jobState, outcome } = slot;
  const label = `${zonedClock(slot.slot, timeZone)}: ${inWords(slot)}`;
  const attributes = {
    class: `cell state ${jobState ?? outcome} ${toneOf(jobState ?? outcome)}`,
    tabindex: isStop ? 0 : -1,
    title: label,
    "aria-label": label,
  };
  return jobState
    ? h("a", { ...attributes, href: jobAddress(jobId) })
    : h("span", { ...attributes, role: "img" });
}

function inWords({ outcome, jobState, reason, trigger }) {
  if (reason) return `${outcome}. ${plainHeadline(reason.message)}`;
  const run = trigger in TRIGGERS ? `run ${TRIGGERS[trigger]}` : "run";
  return `${run}, job ${jobState ?? "no longer kept"}`;
}

function jobOf({ jobId, jobState, trigger }) {
  return [
    jobState ? jobLink(jobId) : [h("code", {}, jobId), " is no longer kept"],
    trigger in TRIGGERS && [" ", h("span", { class: "aside" }, `run ${TRIGGERS[trigger]}`)],
  ];
}

function causeAndRemedy({ message, remedy }) {
  return [prose(message), Boolean(remedy) && h("div", { class: "why" }, prose(remedy))];
}
