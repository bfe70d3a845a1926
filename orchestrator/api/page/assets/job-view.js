// One job: its state, its reason and remedy, and a tab with more.

import { isRefusal, jobPath, unreachable } from "./api.js";
import { mayRead, onCallerChange } from "./caller.js";
import { showConfig } from "./config-panel.js";
import { ActionDialog } from "./dialog.js";
import { h, mount, offer, patch } from "./dom.js";
import { elapsed, isFinal, number, pairsOf, quoted } from "./format.js";
import { jobActions } from "./job-actions.js";
import { showLog } from "./log-panel.js";
import {
  clusterLink,
  factList,
  isWebAddress,
  jobLink,
  jobsAddress,
  logAddress,
  problemCards,
  reasonCard,
  scheduleAddress,
  stateBadge,
  tags,
  time,
  zonedTime,
} from "./parts.js";
import { followSparkUi } from "./spark-ui.js";
import { events, getJson, isUnknownEvent, persist, sleep } from "./streams.js";
import { Timeline } from "./timeline.js";
import { showJobUsage } from "./usage-panel.js";

const PANELS = { log: showLog, usage: showJobUsage, config: showConfig };
const PRIVATE_PANELS = ["log", "config"];
const TRIGGERS = { cron: "Cron", manual: "Run on request", backfill: "Backfill", rerun: "Rerun" };
const BATCH_MS = 200;
const QUEUE_MS = 3000; // A job moves up its queue with no event of its own.
const USAGE_MS = 10_000; // Nor does a change in its usage make one.

let lastSeen = null; // So that a change of tab does not blank the page.

export async function showJob(main, { steps: [id, tab], query, signal, listAddress }) {
  const find = mount(main, "job-view");
  const showPanel = Object.hasOwn(PANELS, tab) ? PANELS[tab] : null;
  let timeline = new Timeline();
  let job = lastSeen?.id === id ? lastSeen : null;
  let asked = 0;
  const changes = new EventTarget();
  const current = () => job;
  const dialog = new ActionDialog(main, signal);
  const drawActions = jobActions(find, { dialog, signal, current, refresh: () => refresh(signal) });

  function draw() {
    document.title = `${job.name} · Berth`;
    patch(find("h1"), job.name);
    patch(find("#state"), stateBadge(job.state));
    patch(find("#summary"), summary(job));
    drawActions();
    for (const name of PRIVATE_PANELS) offer(find(`#tab-${name}`), name === tab || mayRead(job));
    if (!showPanel) patch(find("#panel"), timeline.draw(job));
    changes.dispatchEvent(new Event("change"));
  }

  async function refresh(turn) {
    const question = ++asked;
    const answer = await getJson(jobPath(id), turn);
    if (question !== asked && job) return; // A later answer is on its way.
    lastSeen = job = answer;
    draw();
  }

  async function followEvents(turn) {
    try {
      for await (const batch of events(`${jobPath(id)}/events`, timeline.lastId, turn)) {
        timeline.add(batch);
        await refresh(turn);
        await sleep(BATCH_MS, turn);
      }
    } catch (error) {
      if (!isUnknownEvent(error)) throw error;
      timeline = new Timeline();
      return followEvents(turn);
    }
    await refresh(turn);
    if (!timeline.hasEnded) throw unreachable();
  }

  async function keepTime() {
    while (!isFinal(job.state)) {
      await sleep(job.state === "queued" ? QUEUE_MS : 1000, signal);
      job.state === "queued" ? await persist(signal, refresh) : draw();
    }
  }

  async function followUsage() {
    while (!isFinal(job.state)) {
      await sleep(USAGE_MS, signal);
      if (job.state === "running") await persist(signal, refresh);
    }
  }

  /** A panel that this user may not see says so in its own place. */
  const showingIn = (box) => (error) => {
    if (!isRefusal(error)) throw error;
    patch(box, problemCards(error));
  };

  find("#back").href = listAddress;
  linkTabs(find, id, showPanel ? tab : "timeline");
  if (job) draw();
  await persist(signal, refresh);
  onCallerChange(draw, signal);
  const onChange = (listener) => changes.addEventListener("change", listener);
  const context = { id, query, current, onChange, signal };
  await Promise.all([
    persist(signal, followEvents),
    keepTime(),
    followUsage(),
    followSparkUi(find, context),
    showPanel?.(find("#panel"), context).catch(showingIn(find("#panel"))),
    dialog.failure,
  ]);
}

function linkTabs(find, id, current) {
  for (const tab of ["timeline", ...Object.keys(PANELS)]) {
    const link = find(`#tab-${tab}`);
    link.href = `#/jobs/${id}${tab in PANELS ? `/${tab}` : ""}`;
    link.ariaCurrent = tab === current ? "page" : null;
  }
}

function summary(job) {
  const { args, executors, links, reason, state } = job;
  const tone = { failed: "bad", cancelled: "plain" }[state] ?? "warn";
  const labels = pairsOf(job.labels);
  const labelLink = (label) => h("a", { class: "tag plain", href: jobsAddress({ label }) }, label);
  return [
    factList([
      ["Id", h("code", {}, job.id)],
      ["Queue", job.queue],
      ["Cluster", job.cluster && clusterLink(job.cluster)],
      ["Place in queue", job.position && number(job.position)],
      ["Priority", job.priority],
      ["User", job.user],
      ["Rerun of", job.rerunOf && jobLink(job.rerunOf)],
      ["Schedule", job.schedule && h("a", { href: scheduleAddress(job.schedule) }, job.schedule)],
      ["Slot", job.slot && zonedTime(job.slot)],
      ["Trigger", TRIGGERS[job.trigger]],
      ["Submitted", time(job.submittedAt)],
      ["Elapsed", elapsed(job.submittedAt, job.finishedAt)],
      [
        "Executors",
        executors && !isFinal(state) && `${executors.running} of ${executors.wanted} running`,
      ],
      ["Spark UI's Ingress", !isInCluster(links?.sparkUi) && outwardLink(links?.sparkUi)],
      ["History server", outwardLink(links?.history)],
      ["Labels", labels.length > 0 && tags(labels, labelLink)],
      ["Arguments", args?.length > 0 && h("code", {}, args.map(quoted).join(" "))],
    ]),
    reason && reasonCard(reason, tone, failedExecutorLink(job)),
    job.warnings.map((message) => reasonCard({ code: "warning", message }, "warn")),
  ];
}

function failedExecutorLink(job) {
  const executor = job.attempts.at(-1)?.failedExecutor ?? null;
  if (executor === null || !mayRead(job)) return null;
  const href = logAddress(job.id, executor);
  return h("a", { class: "button", href }, `Executor ${executor}'s log`);
}

/** A Service's name means nothing to a browser. */
const isInCluster = (url) => isWebAddress(url) && new URL(url).hostname.endsWith(".svc");

function outwardLink(url) {
  if (!isWebAddress(url)) return url;
  return h("a", { href: url, target: "_blank", rel: "noreferrer" }, "Open");
}
