// A job's history: the steps that its events tell of, what was done to it, and its attempts.

import { actionList } from "./action-list.js";
import { peakSummary, sizingFacts } from "./attempt-usage.js";
import { h } from "./dom.js";
import { counted, elapsed, headline, isFinal } from "./format.js";
import {
  attemptCard,
  definitions,
  emptyState,
  jobAddress,
  prose,
  reasonCard,
  stateBadge,
  time,
  toneOf,
} from "./parts.js";

const MOST_STEPS = 100; // A streaming job may be retried for years.
const MOST_NODES = 6;

export class Timeline {
  lastId = 0;
  #steps = [];
  #dropped = 0;

  get hasEnded() {
    return isFinal(this.#steps.at(-1)?.state);
  }

  /** Events that differ only in their executors, or in a reason's figures, are one step. */
  add(events) {
    for (const event of events) {
      const last = this.#steps.at(-1);
      if (last && gist(last) === gist(event) && !isResize(event)) last.reason = event.reason;
      else this.#steps.push(event);
      this.lastId = event.id;
    }
    this.#dropped += this.#steps.splice(0, this.#steps.length - MOST_STEPS).length;
  }

  draw(job) {
    const steps = this.#steps.map((step, at) => drawStep(step, this.#steps[at + 1]));
    const attempts = job.attempts.toReversed().map((attempt) => drawAttempt(attempt, job));
    return h(
      "div",
      { class: "columns" },
      h(
        "section",
        { class: "stack" },
        h("h2", {}, "Events"),
        this.#dropped > 0 &&
          h("p", { class: "faint" }, `After ${counted(this.#dropped, "earlier step")}:`),
        h("ol", { class: "timeline card" }, steps),
        job.actions.length > 0 && [h("h2", {}, "Actions"), actionList(job.actions)],
      ),
      h(
        "section",
        { class: "stack" },
        h("h2", {}, "Attempts"),
        attempts.length
          ? attempts
          : h("div", { class: "card" }, emptyState("The job has not been launched")),
      ),
    );
  }
}

const gist = ({ state, attempt, reason }) => [state, attempt, reason?.code].join();

const isResize = ({ action }) => action?.type === "resize";

function drawStep(step, next) {
  const isLive = step.state === "starting" || step.state === "running";
  const place = step.cluster ? ` on ${step.cluster}` : "";
  return h(
    "li",
    { "data-key": step.id },
    time(step.time),
    h(
      "div",
      {},
      stateBadge(step.state),
      isLive && h("span", { class: "aside" }, `attempt ${step.attempt}${place}`),
      step.reason && prose(headline(step.reason.message)),
      step.action?.type === "dispatch" && prose(step.action.detail),
      isResize(step) && prose(`Resized. ${step.action.detail}`),
    ),
    h("span", { class: "faint" }, !isFinal(step.state) && elapsed(step.time, next?.time)),
  );
}

function drawAttempt(attempt, job) {
  const { executors, reason, state } = attempt;
  const peaks = peakSummary(attempt);
  const facts = [
    ["Name", h("code", {}, `${attempt.namespace}/${attempt.name}`)],
    ["Cluster", attempt.cluster],
    ["Why there", attempt.clusterChoice && prose(attempt.clusterChoice)],
    ["Driver", attempt.driverNode],
    ["Executors", executors && places(executors, attempt.onSpot)],
    ["Launched", time(attempt.createdAt)],
    ["Ran for", attempt.startedAt && elapsed(attempt.startedAt, attempt.finishedAt)],
    ["Exit code", attempt.exitCode?.toString()],
    ...sizingFacts(attempt, job),
    ["Peak memory", peaks && h("a", { href: `${jobAddress(job.id)}/usage` }, peaks)],
  ];
  return attemptCard(
    attempt,
    definitions(facts),
    reason && h("details", {}, h("summary", {}, "Why it ended"), reasonCard(reason, toneOf(state))),
  );
}

function places({ wanted, nodes }, onSpot) {
  const busiest = Object.entries(nodes).sort(([, a], [, b]) => b - a);
  const named = busiest.slice(0, MOST_NODES).map(([node, count]) => `${count} on ${node}`);
  if (busiest.length > MOST_NODES)
    named.push(`more on ${counted(busiest.length - MOST_NODES, "node")}`);
  return `${wanted} wanted${onSpot ? ", on spot nodes" : ""}${named.length ? ": " : ""}${named.join(", ")}`;
}
