// What can be done to one job: who is offered each action and when, and its dialog.

import { jobPath, send } from "./api.js";
import { maySteer } from "./caller.js";
import { field } from "./dialog.js";
import { announce, h, offer, patch } from "./dom.js";
import { isFinal } from "./format.js";
import { rerunDialog } from "./rerun.js";

/** By the id of each one's button. */
const ACTIONS = {
  release: { applies: (job) => job.reason?.code === "database_restored", dialogOf: releaseDialog },
  priority: { applies: (job) => job.state === "queued", dialogOf: priorityDialog },
  rerun: { applies: () => true, dialogOf: rerunDialog },
  cancel: { applies: (job) => !isFinal(job.state) && !job.cancelRequested, dialogOf: cancelDialog },
};

/** Wire the buttons up, and return the function that draws them. `current` gives the job. */
export function jobActions(find, { dialog, current, refresh, signal }) {
  const isPossible = (name) => maySteer(current()) && ACTIONS[name].applies(current());
  for (const [name, { dialogOf }] of Object.entries(ACTIONS)) {
    find(`#${name}`).addEventListener("click", () => {
      const options = dialogOf(current(), { refresh, signal });
      dialog.open({ ...options, isPossible: () => isPossible(name) });
    });
  }
  return function draw() {
    dialog.closeIfImpossible();
    for (const name of Object.keys(ACTIONS)) offer(find(`#${name}`), isPossible(name));
    const { cancelRequested, state } = current();
    patch(find("#cancelling"), cancelRequested && !isFinal(state) && "Cancelling…");
  };
}

function cancelDialog({ id }, { refresh, signal }) {
  return {
    title: "Cancel this job?",
    content: h("p", {}, "Its driver and executors are stopped, and it is not retried."),
    dismiss: "Keep it",
    confirm: "Yes, cancel it",
    tone: "danger",
    submit: () => send("POST", `${jobPath(id)}/cancel`, { signal }).then(refresh),
  };
}

function releaseDialog({ id }, { refresh, signal }) {
  return {
    title: "Release this job?",
    content: h("p", {}, "It may have run since the backup was made. If so, it runs again."),
    dismiss: "Keep it held",
    confirm: "Yes, release it",
    submit: () => send("POST", `${jobPath(id)}/release`, { signal }).then(refresh),
  };
}

function priorityDialog({ id, priority }, { refresh, signal }) {
  const input = h("input", { name: "priority", type: "number", required: true, value: priority });
  return {
    title: "Change this job's priority",
    content: field("Priority", input, "Within its queue, a higher priority goes first."),
    confirm: "Set priority",
    async submit() {
      const body = { priority: input.valueAsNumber };
      await send("PATCH", jobPath(id), { body, signal });
      announce(`The priority is now ${body.priority}.`);
      await refresh();
    },
  };
}
