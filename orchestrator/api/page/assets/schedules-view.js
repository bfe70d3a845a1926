// The schedules, each with its state, its next time and a strip of its recent slots.

import { CursorListing } from "./cursor-listing.js";
import { h, mount, patch } from "./dom.js";
import { plainHeadline } from "./format.js";
import { emptyState, scheduleAddress, scheduleBadge, table, zonedTime } from "./parts.js";
import { slotStrip, steerStrips, stripLegend } from "./slots.js";

const PAGE_SIZE = 50;
const COLUMNS = [
  ["State", "schedule-state-column"],
  ["Schedule", "main-column"],
  ["Owner", "name-column owner-column"],
  ["Queue", "name-column owner-column"],
  ["Next", "next-column"],
  ["Recent slots, oldest first", "strip-column"],
];

export async function showSchedules(main, { query, signal }) {
  const find = mount(main, "schedules-view");
  const start = find("#start");
  const listing = new CursorListing(find("#listing"), {
    path: "v1/schedules",
    query,
    noun: "schedule",
    pageSize: PAGE_SIZE,
    drawItems(schedules) {
      patch(find("#legend"), schedules.some((it) => it.recentSlots.length) && stripLegend());
      if (listing.cursor !== cursorBefore(start.value)) start.value = "";
      return schedules.length ? scheduleTable(schedules) : nothing(listing.cursor);
    },
  });
  start.addEventListener("input", () => listing.turnTo(cursorBefore(start.value)));
  find("#filters").addEventListener("submit", (event) => event.preventDefault());
  steerStrips(listing.box);
  await listing.follow(signal);
}

/** A cursor is the name that a page starts after, so this is one just short of `text`. */
function cursorBefore(text) {
  const characters = [...text.trim()];
  if (!characters.length) return "";
  const last = characters.pop().codePointAt(0);
  return `${characters.join("")}${String.fromCodePoint(Math.max(last - 1, 0x20), 0x10ffff)}`;
}

function scheduleTable(schedules) {
  const hasOwners = schedules.some((it) => it.user);
  return table(
    "Schedules, by name",
    hasOwners ? COLUMNS : COLUMNS.with(2, ["Owner", "absent"]),
    schedules.map((schedule) => [
      schedule.name,
      scheduleBadge(schedule),
      nameCell(schedule),
      schedule.user,
      schedule.queue,
      nextTime(schedule),
      slotStrip(schedule),
    ]),
  );
}

function nameCell({ name, description, reason, user, queue }) {
  const why = reason && plainHeadline(reason.message);
  return [
    h("div", { class: "one-line" }, h("a", { href: scheduleAddress(name), title: name }, name)),
    h("p", { class: "few-lines why" }, description),
    h("p", { class: "why owner-line" }, user && `Owner ${user} · `, `Queue ${queue}`),
    why && h("p", { class: "few-lines status-line warn", title: why }, why),
  ];
}

function nextTime({ paused, nextSlots: [next], timeZone }) {
  const text = paused ? "Not until resumed" : next && zonedTime(next, timeZone);
  return h("span", { class: "why" }, h("span", { class: "narrow-only" }, "Next: "), text);
}

function nothing(cursor) {
  if (cursor) {
    return emptyState("No schedule from here on", "They are in the order of their names.");
  }
  return emptyState(
    "No schedules yet",
    'Add `schedule: {cron: "30 2 * * *"}` to a job file, and run `berth schedule apply job.yaml`.',
    "That command also takes a `ScheduledSparkApplication`.",
  );
}
