// The live list of jobs.

import { Problem } from "./api.js";
import { maySteer, maySubmit, onCallerChange } from "./caller.js";
import { cancelMatchingDialog } from "./cancel-matching.js";
import { clusterNames } from "./cluster-names.js";
import { ActionDialog } from "./dialog.js";
import { announce, h, mount, offer, patch } from "./dom.js";
import { STATES, capital, counted, elapsed, isFinal, number } from "./format.js";
import { indexOf } from "./job-index.js";
import { Listing } from "./listing.js";
import { emptyState, jobAddress, problemCards, stateBadge, table, tags, time } from "./parts.js";
import { getJson, persist, sleep } from "./streams.js";

// The server applies these. The state and the search apply here, so that each state has its count.
const SERVER_FILTERS = ["queue", "name", "user", "label", "since", "until"];
const FILTERS = [...SERVER_FILTERS, "state", "q"];
const REFRESH_MS = 3000;
const COLUMNS = [
  ["State", "state-column"],
  ["Job", "main-column"],
  ["Queue", "name-column wide-only"],
  ["User", "name-column wide-only"],
  ["Executors", "figure widest-only"],
  ["Submitted", "figure time-column widest-only"],
  ["Elapsed", "figure"],
];
const CLUSTER_COLUMN = ["Cluster", "name-column wide-only"];

export async function showJobs(main, { query, signal }) {
  const find = mount(main, "jobs-view");
  const states = find("#states");
  states.append(...["", ...STATES].map(stateChoice));
  if (query.has("label")) query.set("label", query.getAll("label").filter(Boolean).join());
  const listing = new Listing(find, { query, noun: "job", draw: applyFilters });
  const dialog = new ActionDialog(main, signal);
  const seen = { queue: new Set(), user: new Set() }; // So that a filter leaves the other choices.
  let index = indexOf(chosen(SERVER_FILTERS));
  let restart = new AbortController();
  let refusal = null; // What the server finds wrong with the filters.
  let isCountAwaited = false;
  let matching = [];

  function chosen(names) {
    const pairs = names.map((name) => [name, listing.filter(name).trim()]);
    return Object.fromEntries(pairs.filter(([, value]) => value));
  }

  function applyFilters() {
    const wanted = indexOf(chosen(SERVER_FILTERS));
    if (wanted !== index) {
      [index, refusal, isCountAwaited] = [wanted, null, true];
      restart.abort();
    }
    patch(find("#outcome"));
    draw();
  }

  function draw() {
    const found = listing.search(index.rows);
    const byState = { "": found, ...Object.groupBy(found, (job) => job.state) };
    matching = byState[listing.filter("state")] ?? [];
    for (const choice of states.elements) {
      patch(choice.parentNode.lastChild, number(byState[choice.value]?.length ?? 0));
    }
    for (const { queue, user } of index.rows) {
      seen.queue.add(queue);
      seen.user.add(user);
    }
    listing.offer("queue", "All queues", seen.queue);
    listing.suggest("user", seen.user);
    listing.isLoading = index.isLoading;
    listing.show(matching, jobTable, nothing(index));
    if (isCountAwaited && !index.isLoading) {
      isCountAwaited = false;
      announce(listing.summary);
    }
    find("#window").hidden = !index.hasOlder;
    patch(
      find("#window span"),
      `The search and the states cover the ${counted(index.rows.length, "job")} loaded so far.`,
    );
    drawRefusal();
    drawButtons();
  }

  function drawRefusal() {
    const problem = refusal ?? addressProblem(query);
    patch(find("#bad-filter"), problem && problemCards(problem));
    listing.box.hidden = Boolean(problem);
    for (const name of SERVER_FILTERS) {
      listing.form.elements[name].ariaInvalid = refusal?.message.startsWith(`${name}:`) || null;
    }
  }

  function drawButtons() {
    const { q } = chosen(["q"]);
    dialog.closeIfImpossible();
    offer(find("#clear"), Object.keys(chosen(FILTERS)).length > 0 || !!addressProblem(query));
    // The server knows nothing of the search, so it would cancel more than the list shows.
    offer(find("#cancel-matching"), mayCancel() && !q);
    find("#cancel-hint").hidden = !(mayCancel() && q);
  }

  function mayCancel() {
    const filter = cancelFilter();
    if (addressProblem(query)) return false;
    if (!Object.keys(filter).length || isFinal(filter.state) || !maySubmit()) return false;
    return index.hasOlder || matching.some((job) => !isFinal(job.state) && maySteer(job));
  }

  function cancelFilter() {
    return chosen([...SERVER_FILTERS, "state"]);
  }

  async function refreshRows(wanted) {
    while (true) {
      await sleep(REFRESH_MS, wanted);
      // With nothing to ask, it would succeed in an outage, and take the banner away.
      if (!index.needsRefresh(listing.shown)) continue;
      await persist(wanted, (turn) => index.refresh(listing.shown, turn));
      draw();
    }
  }

  async function followIndex(wanted) {
    const changed = () => {
      refusal = null;
      draw();
    };
    while (true) await persist(wanted, (turn) => index.follow(turn, changed));
  }

  async function follow() {
    while (true) {
      restart = new AbortController();
      const either = AbortSignal.any([signal, restart.signal]);
      try {
        // A refused filter is tried again, since a reload of the config may add its queue.
        if (refusal) await sleep(REFRESH_MS, either);
        await Promise.all([followIndex(either), refreshRows(either)]);
      } catch (error) {
        if (restart.signal.aborted) continue;
        if (!(error instanceof Problem && error.status === 400)) throw error;
        refusal = error;
        restart.abort();
        draw();
      }
    }
  }

  /** A queue can be chosen even if none of the jobs that are loaded is in it. */
  async function loadQueues() {
    const { items } = await persist(signal, (turn) => getJson("v1/queues", turn));
    for (const { name } of items) seen.queue.add(name);
    draw();
  }

  find("#window button").addEventListener("click", () => {
    index.widen();
    restart.abort();
    listing.box.focus();
  });
  find("#clear").addEventListener("click", () => {
    listing.choose(Object.fromEntries([...query.keys()].map((name) => [name, ""])));
  });
  find("#cancel-matching").addEventListener("click", () => {
    const report = (text) => patch(find("#outcome"), text);
    const options = cancelMatchingDialog(cancelFilter(), { report, signal });
    report(null);
    dialog.open({ ...options, isPossible: mayCancel });
  });
  listing.box.addEventListener("click", ({ target: { dataset } }) => {
    if (!dataset.label) return;
    const labels = new Set([...listing.filter("label").split(","), dataset.label]);
    listing.choose({ label: [...labels].filter(Boolean).join() });
  });
  const ticking = setInterval(() => document.hidden || draw(), 1000);
  signal.addEventListener("abort", () => clearInterval(ticking));
  onCallerChange(draw, signal);
  draw();
  await Promise.all([follow(), loadQueues(), dialog.failure]);
}

/** Return what is wrong with filters that were typed in the address, so that none is ignored. */
function addressProblem(query) {
  const problem = (message, remedy) => new Problem({ code: "bad_request", message, remedy });
  for (const [name, value] of query) {
    if (![...FILTERS, "page"].includes(name)) {
      return problem(`There is no filter ${name}.`, `Use one of: ${FILTERS.join(", ")}.`);
    }
    if (query.getAll(name).length > 1) return problem(`${name} is given twice.`, "Give it once.");
    if (name === "state" && value && !STATES.includes(value)) {
      return problem(`There is no state ${value}.`, `Use one of: ${STATES.join(", ")}.`);
    }
  }
  return null;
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
  const hasClusters = clusterNames.length > 0 || jobs.some((job) => job.cluster);
  return table(
    "Jobs, newest first",
    hasClusters ? columns.toSpliced(3, 0, CLUSTER_COLUMN) : columns,
    jobs.map((job) => [
      job.id,
      stateBadge(job.state),
      nameCell(job),
      job.queue,
      ...(hasClusters ? [job.cluster] : []),
      job.user,
      job.executors && !isFinal(job.state) && `${job.executors.running} of ${job.executors.wanted}`,
      time(job.submittedAt),
      elapsed(job.submittedAt, job.finishedAt),
    ]),
  );
}

function nameCell({ id, name, attempt, state, cluster, why, labels, args }) {
  return [
    h(
      "div",
      { class: "one-line" },
      h("a", { href: jobAddress(id), title: name }, name),
      h("code", { class: "aside wide-only" }, id),
      cluster && h("span", { class: "aside narrow-only" }, `on ${cluster}`),
      attempt > 1 && h("span", { class: "aside" }, `attempt ${attempt}`),
    ),
    (args !== "" || labels.length > 0) &&
      h("div", { class: "inputs" }, args ? h("code", {}, args) : null, tags(labels, labelButton)),
    why && state !== "cancelled"
      ? h("div", { class: "few-lines why", title: why }, why.replaceAll("`", ""))
      : null,
  ];
}

function labelButton(label) {
  const name = `Filter by ${label}`;
  const attributes = {
    type: "button",
    class: "tag plain",
    "data-label": label,
    "aria-label": name,
  };
  return h("button", attributes, label);
}

function nothing(index) {
  if (index.isLoading) return emptyState("Loading jobs…");
  if (index.rows.length || Object.keys(index.filter).length) {
    return emptyState("No job matches", "Try fewer filters or words, or another state.");
  }
  return emptyState("No jobs yet", "Run `berth submit job.py`, and it appears here at once.");
}
