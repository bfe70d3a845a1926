// The pools that can add nodes, with their limits, and what Berth can't see of the cluster.

import { h } from "./dom.js";
import { capital, counted, number, pairsOf } from "./format.js";
import { tagsOf, taintsOf } from "./node-parts.js";
import { limitGauges, reasonCard, table } from "./parts.js";

const MOST_LABELS = 4; // Shown without a click.
const COLUMNS = [
  ["Pool", "pool-column"],
  ["Labels and taints", "wide-only"],
  ["Limits", "limits-column"],
  ["Nodes", "figure wide-only"],
];

/** A pool's name is a button that chooses it, or that lets go of it if it is `chosen`. */
export function poolTable(pools, chosen) {
  return table(
    "Pools, and how much of their limits is used",
    COLUMNS,
    pools.map((pool) => [
      `${pool.kind} ${pool.name}`,
      nameCell(pool, pool.name === chosen),
      traits(pool),
      limitsCell(pool),
      number(pool.nodes.length),
    ]),
  );
}

export function blindSpots({ unseen, unreadable }) {
  const kindsByCause = Map.groupBy(Object.keys(unseen), (kind) => unseen[kind]);
  const notes = [
    ...[...kindsByCause].map(([cause, kinds]) => `${kinds.join(", ")}: ${cause}`),
    ...unreadable,
  ];
  if (!notes.length) return null;
  const list = notes.map((note) => `- ${note.replaceAll("\n", " ")}`).join("\n");
  const message = `Verdicts leave out what Berth can't see or read:\n${list}`;
  const remedy = kindsByCause.has("forbidden") && "`berth doctor` names the missing rights.";
  return reasonCard({ message, remedy }, "warn");
}

function nameCell(pool, isChosen) {
  const choice = { "data-pool": isChosen ? "" : pool.name, "aria-pressed": String(isChosen) };
  const [tone, state] = stateOf(pool);
  return [
    h("button", { type: "button", class: "link", ...choice }, pool.name),
    h("span", { class: "aside" }, pool.kind),
    h("span", { class: "aside narrow-only" }, counted(pool.nodes.length, "node")),
    h("p", { class: `status-line ${tone}` }, state),
    h("div", { class: "narrow-only" }, traits(pool)),
  ];
}

function stateOf({ problem, limits, used }) {
  if (problem) return ["warn", capital(problem)];
  const isFull = Object.keys(limits).some((resource) => used[resource] >= limits[resource]);
  return isFull ? ["warn", "At its limit"] : ["good", "Ready"];
}

function traits(pool) {
  const labels = pairsOf(pool.labels);
  // A cloud's own labels, which have a prefix, are many and say the least.
  labels.sort((a, b) => a.includes("/") - b.includes("/"));
  const tags = tagsOf([...labels, ...pool.requirements], MOST_LABELS);
  return h("div", { class: "traits" }, taintsOf(pool), tags);
}

function limitsCell(pool) {
  return Object.keys(pool.limits).length
    ? limitGauges(pool)
    : h("span", { class: "faint" }, "None");
}
