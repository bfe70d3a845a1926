// What can be done to one schedule: who is offered each action and when, and its dialog.

import { schedulePath, send } from "./api.js";
import { maySteer } from "./caller.js";
import { field } from "./dialog.js";
import { announce, h, offer, patch } from "./dom.js";
import { counted } from "./format.js";
import { jobLink } from "./parts.js";

/** By the id of each one's button. */
const DIALOGS = {
  pause: pauseDialog,
  run: runDialog,
  backfill: backfillDialog,
  delete: deleteDialog,
};

/** Wire the buttons up, and return the function that draws them. `current` gives the schedule. */
export function scheduleActions(find, { dialog, current, refresh, signal, listAddress }) {
  const steps = {
    listAddress,
    ask(method, route, body) {
      patch(find("#outcome"));
      return send(method, `${schedulePath(current().name)}${route}`, { body, signal });
    },
    report(...outcome) {
      patch(find("#outcome"), outcome);
      refresh();
    },
  };
  for (const [id, dialogOf] of Object.entries(DIALOGS)) {
    find(`#${id}`).addEventListener("click", () => {
      const { applies = () => true, ...options } = dialogOf(current(), steps);
      dialog.open({ ...options, isPossible: () => maySteer(current()) && applies(current()) });
    });
  }
  return function draw() {
    dialog.closeIfImpossible();
    for (const id of Object.keys(DIALOGS)) offer(find(`#${id}`), maySteer(current()));
    patch(find("#pause"), current().paused ? "Resume" : "Pause");
  };
}

/** One button pauses and resumes, so that it keeps the focus. */
function pauseDialog({ paused }, { ask, report }) {
  const [verb, effect] = paused
    ? ["resume", "It runs again from its next slot. A backfill runs those that it skipped."]
    : ["pause", "Its slots are skipped until it is resumed. Its unfinished jobs carry on."];
  return {
    title: `${paused ? "Resume" : "Pause"} this schedule?`,
    content: h("p", {}, effect),
    confirm: `Yes, ${verb} it`,
    applies: (schedule) => schedule.paused === paused,
    submit: () => ask("POST", `/${verb}`).then(() => report()),
  };
}

function runDialog(schedule, { ask, report }) {
  return {
    title: "Run this schedule now?",
    content: h("p", {}, "One job is queued, with the present time as its slot.", terms(schedule)),
    confirm: "Yes, run it",
    async submit() {
      const { jobId } = await ask("POST", "/run");
      report("Queued the job ", jobLink(jobId), ".");
    },
  };
}

function backfillDialog(schedule, { ask, report }) {
  const plain = { required: true, placeholder: "YYYY-MM-DD", autocomplete: "off" };
  const [from, to] = ["from", "to"].map((name) => h("input", { name, ...plain }));
  return {
    title: "Backfill this schedule",
    content: [
      h("p", {}, "A job is queued for each slot in the range that has had none.", terms(schedule)),
      field("From", from, `A date, or a time such as 2026-01-31T09:00, in ${schedule.timeZone}.`),
      field("To", to, "Both ends count, and a date stands for its whole day."),
    ],
    confirm: "Queue the jobs",
    async submit() {
      const body = { from: from.value, to: to.value };
      const { items, alreadyRun } = await ask("POST", "/backfill", body);
      const rest = alreadyRun > 0 && ` ${counted(alreadyRun, "slot")} had a job already.`;
      report(`Queued ${counted(items.length, "job")}.`, rest);
    },
  };
}

function deleteDialog({ name }, { ask, listAddress }) {
  return {
    title: "Delete this schedule?",
    content: h("p", {}, "The record of its slots is deleted too. Its unfinished jobs carry on."),
    dismiss: "Keep it",
    confirm: "Yes, delete it",
    tone: "danger",
    async submit() {
      await ask("DELETE", "");
      announce(`The schedule ${name} is deleted.`);
      location.replace(listAddress); // Back must not lead to what is gone.
    },
  };
}

/** What holds for any job that a user asks of the schedule. */
function terms({ user, paused, overlap }) {
  return [
    user && ` It runs as ${user}.`,
    overlap !== "allow" && " It waits for the schedule's unfinished jobs.",
    paused && " The pause does not hold it back.",
  ];
}
