// What an admin can do to a cluster: when each action applies, and its dialog.

import { send } from "./api.js";
import { announce, h } from "./dom.js";
import { counted } from "./format.js";

/** By the last step of each one's route. */
export const ACTIONS = {
  drain: {
    label: "Drain",
    applies: ({ drained }) => !drained,
    done: "is closed to new jobs",
    question: ({ name }) => ({
      title: `Drain the cluster ${name}?`,
      content: h("p", {}, "It gets no new jobs until it is resumed. Those that run carry on."),
      confirm: "Yes, drain it",
    }),
  },
  resume: {
    label: "Resume",
    applies: ({ drained }) => drained,
    done: "is resumed",
    question: ({ name, reachable }) => ({
      title: `Resume the cluster ${name}?`,
      content: h("p", {}, `It gets new jobs again${reachable ? "" : ", once it answers"}.`),
      confirm: "Yes, resume it",
    }),
  },
  "declare-lost": {
    label: "Declare lost",
    tone: "danger",
    applies: ({ reachable, state }) => !reachable && state !== "lost",
    done: "is declared lost",
    question: ({ name, running }) => ({
      title: `Declare the cluster ${name} lost?`,
      content: [
        h(
          "p",
          {},
          h("strong", {}, "Its jobs may run twice."),
          " Their pods may still be running there, though Berth can't reach them.",
        ),
        h(
          "p",
          {},
          running > 0 && `Berth queues its ${counted(running, "live job")} again, using no retry. `,
          "The cluster gets no new jobs until it is resumed. ",
          "If it comes back, Berth removes what is left there.",
        ),
      ],
      dismiss: "Keep waiting",
      confirm: "Yes, declare it lost",
    }),
  },
};

export function actionDialog(verb, cluster, { refresh, signal }) {
  const { question, tone, done } = ACTIONS[verb];
  async function submit() {
    await send("POST", `v1/clusters/${encodeURIComponent(cluster.name)}/${verb}`, { signal });
    announce(`The cluster ${cluster.name} ${done}.`);
    refresh();
  }
  return { ...question(cluster), tone, submit };
}
