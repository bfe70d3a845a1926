// The live list of jobs.

import { h, mount, patch } from "./dom.js";
import { STATES, capital, counted, elapsed, isFinal, number } from "./format.js";
import { Listing } from "./listing.js";
import { emptyState, stateBadge, table, time } from "./parts.js";
import { persist } from "./streams.js";

const COLUMNS = [
  ["State", "state-column"],
  ["Job", "main-column"],
  ["Queue", "name-column wide-only"],
  ["User", "name-column wide-only"],
  ["Executors", "figure wide-only"],
  ["Submitted", "figure time-column wide-only"],
  ["Elapsed", "figure"],
];

export async function showJobs(main, { query, signal, index }) {
  const find = mount(main, "jobs-view");
  const states = find("#states");
  states.append(...["", ...STATES].map(stateChoice));
  const listing = new Listing(find, { query, noun: "job", draw });

  function draw() {
    const [state, queue, user] = ["state", "queue", "user"].map((name) => listing.filter(name));
    const found = listing
      .search(index.rows)
      .filter((job) => (!queue || job.queue === queue) && (!user || job.user === user));
    const byState = { "": found, ...Object.groupBy(found, (job) => job.state) };
    for (const choice of states.elements) {
      patch(choice.parentNode.lastChild, number(byState[choice.value]?.length ?? 0));
    }
    listing.offer(
      "queue",
      "All queues",
      index.rows.map((job) => job.queue),
    );
    listing.offer(
      "user",
      "All users",
      index.rows.map((job) => job.user),
    );
    listing.show(byState[STATES.includes(state) ? state : ""] ?? [], jobTable, nothing(index));
    listing.box.ariaBusy = index.isLoading;
    find("#window").hidden = !index.hasOlder;
    patch(
      find("#window span"),
      `Filters cover the ${counted(index.rows.length, "job")} loaded so far.`,
    );
  }

  let restart;
  find("#window button").addEventListener("click", () => {
    index.widen();
    restart.abort();
    listing.box.focus();
  });
  const ticking = setInterval(() => document.hidden || draw(), 1000);
  signal.addEventListener("abort", () => clearInterval(ticking));
  draw();
  while (true) {
    restart = new AbortController();
    const either = AbortSignal.any([signal, restart.signal]);
    await persist(either, (turn) => index.follow(turn, draw)).catch((error) => {
      if (!restart.signal.aborted) throw error;
    });
  }
}

function stateChoice(state) {
  return h(
    "label",
    {},
    h("input", { type: "radio", name: "state", value: state, checked: !state }),
    `${capital(state || "all")} `,
    h("span", { class: "count" }),
  );
}

function jobTable(jobs) {
  const hasUsers = jobs.some((job) => job.user);
  const columns = hasUsers ? COLUMNS : COLUMNS.with(3, ["User", "absent"]);
  return table(
    "Jobs, newest first",
    columns,
    jobs.map((job) => [
      job.id,
      stateBadge(job.state),
      nameCell(job),
      job.queue,
      job.user,
      job.executors && !isFinal(job.state) && `${job.executors.running} of ${job.executors.wanted}`,
      time(job.submittedAt),
      elapsed(job.submittedAt, job.finishedAt),
    ]),
  );
}

function nameCell({ id, name, attempt, state, why }) {
  return [
    h(
      "div",
      { class: "one-line" },
      h("a", { href: `#/jobs/${id}`, title: name }, name),
      h("code", { class: "aside wide-only" }, id),
      attempt > 1 && h("span", { class: "aside" }, `attempt ${attempt}`),
    ),
    why && state !== "cancelled"
      ? h("div", { class: "one-line why", title: why }, why.replaceAll("`", ""))
      : null,
  ];
}

function nothing(index) {
  if (index.isLoading) return emptyState("Loading jobs…");
  if (index.rows.length) return emptyState("No job matches", "Try fewer words, or another state.");
  return emptyState("No jobs yet", "Run `berth submit job.py`, and it appears here at once.");
}
