// One schedule: its settings, its next times, who did what to it, and its slots.

import { actionList } from "./action-list.js";
import { Problem, schedulePath } from "./api.js";
import { onCallerChange } from "./caller.js";
import { CursorListing } from "./cursor-listing.js";
import { ActionDialog } from "./dialog.js";
import { h, mount, patch } from "./dom.js";
import { duration } from "./format.js";
import {
  emptyState,
  factList,
  jobsAddress,
  reasonCard,
  scheduleBadge,
  time,
  zonedTime,
} from "./parts.js";
import { Poller } from "./poller.js";
import { scheduleActions } from "./schedule-actions.js";
import { slotStrip, slotTable, steerStrips } from "./slots.js";

const PAGE_SIZE = 25;

export async function showSchedule(main, { steps, query, signal, listAddress }) {
  const find = mount(main, "schedule-view");
  const name = nameIn(steps);
  const [poller, dialog] = [new Poller(), new ActionDialog(main, signal)];
  const firstAnswer = Promise.withResolvers();
  let schedule = null;
  const slots = new CursorListing(find("#listing"), {
    path: `${schedulePath(name)}/slots`,
    query,
    noun: "slot",
    pageSize: PAGE_SIZE,
    drawItems: (items) =>
      items.length ? slotTable(items, schedule.timeZone) : noSlots(slots.cursor),
  });
  const drawActions = scheduleActions(find, {
    dialog,
    signal,
    listAddress,
    current: () => schedule,
    refresh() {
      poller.refresh();
      slots.refresh();
    },
  });

  function draw() {
    patch(find("#state"), scheduleBadge(schedule));
    patch(find("#summary"), summary(schedule));
    drawActions();
  }

  function show(answer) {
    if (answer instanceof Problem) throw answer;
    schedule = answer;
    draw();
    firstAnswer.resolve();
  }

  patch(find("h1"), name);
  find("#back").href = listAddress;
  steerStrips(find("#summary"));
  onCallerChange(() => schedule && draw(), signal);
  await Promise.all([
    poller.follow(() => schedulePath(name), show, signal),
    firstAnswer.promise.then(() => slots.follow(signal)), // Slots are shown in its time zone.
    dialog.failure,
  ]);
}

function nameIn(steps) {
  const written = steps.join("/");
  try {
    return decodeURIComponent(written);
  } catch {
    return written; // Typed by hand, with a bare percent sign.
  }
}

function summary(schedule) {
  const { actions, catchUp, paused, queue, reason } = schedule;
  const section = (title, list) => h("section", { class: "stack" }, h("h2", {}, title), list);
  return [
    factList([
      ["Schedule", schedule.description],
      ["Cron", h("code", {}, schedule.cron)],
      ["Time zone", schedule.timeZone],
      ["Overlap", schedule.overlap],
      ["Catch-up", catchUp === "latest" ? "latest slot only" : wholeDuration(catchUp)],
      ["Owner", schedule.user],
      ["Queue", h("a", { href: jobsAddress({ queue }) }, queue)],
      ["Created", time(schedule.createdAt)],
      ["Recent slots", slotStrip(schedule)],
    ]),
    reason && reasonCard(reason, "warn"),
    schedule.warnings.map((message) => reasonCard({ code: "warning", message }, "warn")),
    h(
      "div",
      { class: "columns", "data-key": "history" },
      section(`Next times${paused ? ", skipped while paused" : ""}`, nextTimes(schedule)),
      section("Actions", actionList(actions.toReversed())),
    ),
  ];
}

const wholeDuration = (seconds) => duration(seconds).replace(/ 0\w$/, "");

function nextTimes({ nextSlots, timeZone }) {
  const lines = nextSlots.map((slot) => {
    const wait = (Date.parse(slot) - Date.now()) / 1000;
    const soon = wait >= 1 && h("span", { class: "faint" }, `in ${duration(wait)}`);
    return h("li", { "data-key": slot }, zonedTime(slot, timeZone), soon);
  });
  return h("ol", { id: "next-times", class: "timeline card" }, lines);
}

function noSlots(cursor) {
  if (cursor) return emptyState("No older slots");
  return emptyState("No slots yet", "Each slot appears here once it is run, skipped or missed.");
}
