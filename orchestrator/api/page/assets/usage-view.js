// What jobs requested and used within a span of time, by queue, user or label.

import { Problem } from "./api.js";
import { h, mount, patch } from "./dom.js";
import { capital, counted, hours, number, percent } from "./format.js";
import { Listing } from "./listing.js";
import { emptyState, factList, jobsAddress, problemCards, table } from "./parts.js";
import { getOrRefusal, sleep } from "./streams.js";

const REFRESH_MS = 30_000;
const DAY_MS = 86_400_000;
const MOST_GROUPS = 1000; // The server's.
const DAYS = { "24h": 1, "7d": 7, "30d": 30, all: null };
const CHOICES = { by: ["queue", "user", "label"], span: Object.keys(DAYS) };
const FIGURES = [
  "Attempts",
  "Core-hours requested",
  "Core-hours used",
  "GiB-hours requested",
  "GiB-hours used",
  "Measured",
];

export async function showUsage(main, { query, signal }) {
  const find = mount(main, "usage-view");
  const listing = new Listing(find, { query, noun: "group", draw: applyChoice });
  let [choice, answer, restart] = [chosen(), null, null];

  function chosen() {
    const [by, span] = [listing.filter("by") || "queue", listing.filter("span") || "7d"];
    return { by, span, key: by === "label" ? listing.filter("key").trim() : "" };
  }

  function applyChoice() {
    if (JSON.stringify(chosen()) !== JSON.stringify(choice)) {
      [choice, answer] = [chosen(), null];
      restart.abort();
    }
    draw();
  }

  function draw() {
    const problem = addressProblem(choice) ?? (answer instanceof Problem ? answer : null);
    const items = answer?.items ?? [];
    listing.form.elements.key.hidden = choice.by !== "label";
    patch(find("#bad-filter"), problem && problemCards(problem));
    patch(find("#totals"), items.length > 0 && totals(answer.total));
    find("#about-use").hidden = !items.length;
    find("#window").hidden = items.length < MOST_GROUPS;
    listing.box.hidden = Boolean(problem);
    listing.isLoading = !answer && isWhole(choice);
    listing.show(items, (shown) => usageTable(shown, choice), nothing(choice, answer));
  }

  // An address may have an empty value, which would leave its <select> blank.
  for (const name of Object.keys(CHOICES)) listing.form.elements[name].value = choice[name];
  draw();
  while (true) {
    restart = new AbortController();
    const either = AbortSignal.any([signal, restart.signal]);
    try {
      if (isWhole(choice)) answer = await getOrRefusal(usagePath(choice), either);
      draw();
      await sleep(REFRESH_MS, either);
    } catch (error) {
      if (signal.aborted || !restart.signal.aborted) throw error;
    }
  }
}

const isWhole = (choice) => !addressProblem(choice) && (choice.by !== "label" || choice.key !== "");

function addressProblem(choice) {
  for (const [name, known] of Object.entries(CHOICES)) {
    if (known.includes(choice[name])) continue;
    const message = `${name}: There is no choice ${choice[name]}.`;
    const remedy = `Use one of: ${known.join(", ")}.`;
    return new Problem({ code: "bad_request", message, remedy });
  }
  return null;
}

function usagePath({ by, key, span }) {
  const query = new URLSearchParams({ by: key ? `${by}:${key}` : by });
  if (DAYS[span]) query.set("since", new Date(Date.now() - DAYS[span] * DAY_MS).toISOString());
  return `v1/usage?${query}`;
}

function nothing(choice, answer) {
  if (!isWhole(choice)) return emptyState("Which label?", "Enter its key, such as `team`.");
  if (!answer) return emptyState("Loading usage…");
  if (choice.span === "all") return emptyState("No job has run yet");
  return emptyState("No job ran in that time", "Try a longer span.");
}

/** Return a group's cells, in the order of FIGURES. */
function figuresOf(group) {
  const { coreHoursUsed, gibHoursRequested, gibHoursUsed, measuredShare } = group;
  const used = (amount) => (amount || measuredShare ? hours(amount) : "Not measured");
  // Use is known only for what was measured, so that is all that it may be compared with.
  const measured = gibHoursRequested * measuredShare;
  const comparison = `${percent(gibHoursUsed / measured)} of ${hours(measured)} measured`;
  return [
    number(group.attempts),
    hours(group.coreHoursRequested),
    used(coreHoursUsed),
    hours(gibHoursRequested),
    [used(gibHoursUsed), measured > 0 && h("p", { class: "why" }, comparison)],
    percent(measuredShare),
  ];
}

function totals(total) {
  const facts = figuresOf(total).map((figure, at) => [FIGURES[at], figure]);
  return [h("h2", {}, "Total"), factList(facts)];
}

function usageTable(groups, choice) {
  const columns = FIGURES.map((title) => [title, "figure hours-column wide-only"]);
  return table(
    "Usage, with the group that requested the most memory first",
    [[capital(choice.by), "main-column"], ...columns],
    groups.map((group) => [
      JSON.stringify(group.key),
      [groupName(group, choice), narrowFigures(group)],
      ...figuresOf(group),
    ]),
  );
}

/** The link has no span: the list filters by when a job was submitted, and not when it ran. */
function groupName({ key: value }, { by, key }) {
  if (value === null) return h("span", { class: "faint" }, `No ${by}`);
  const text = by === "label" ? `${key}=${value}` : value;
  return h("a", { href: jobsAddress({ [by]: text }) }, text);
}

/** What the columns of figures say, for a screen that has no room for them. */
function narrowFigures(group) {
  const line = (unit, requested, used) => {
    const use = used || group.measuredShare ? `, ${hours(used)} used` : "";
    return h("p", {}, `${unit}: ${hours(requested)} requested${use}`);
  };
  return h(
    "div",
    { class: "why narrow-only" },
    h("p", {}, `${counted(group.attempts, "attempt")}, ${percent(group.measuredShare)} measured`),
    line("Core-hours", group.coreHoursRequested, group.coreHoursUsed),
    line("GiB-hours", group.gibHoursRequested, group.gibHoursUsed),
  );
}
