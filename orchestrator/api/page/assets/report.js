// A check's answer: the verdict, a picture of where the pods land, and what stands in the way.

import { h } from "./dom.js";
import { capital, counted, number } from "./format.js";
import { tagsOf, taintsOf, useOf } from "./node-parts.js";
import { reasonCard, table } from "./parts.js";

const VERDICTS = {
  fits: ["good", "It fits", "The driver and all executors have a place now."],
  partial: [
    "warn",
    "It fits in part",
    "The driver and enough executors to start have a place now.",
  ],
  "scale-up": [
    "busy",
    "It fits once a pool grows",
    "It is launched, so that the autoscaler adds nodes.",
  ],
  unknown: [
    "warn",
    "It may run",
    "It has no place, but something that is not modelled could change that.",
  ],
  wait: ["warn", "It would wait", "It has no place now, but will have."],
  never: [
    "bad",
    "It can never run",
    "Not on this cluster as it is, even with every other job gone.",
  ],
};
const MOST_NODES = 10;
const MOST_PODS = 32; // Drawn on one node.
const MOST_VICTIMS = 12; // Shown without a click.
const NEW_NODE_COLUMNS = [
  ["New nodes", "main-column"],
  ["Pool", ""],
  ["For", ""],
];
const ROLES = { driver: "the driver", executor: "executors" };

export const verdictTone = (verdict) => VERDICTS[verdict][0];

/** `nodes` are the cluster's, or null if they are not known. */
export function drawReport(report, nodes) {
  const [tone, title, meaning] = VERDICTS[report.verdict];
  // Among several, a cluster that can't be seen, or that refuses the plan, has tried no pod.
  const wasPlaced = !report.cluster || Boolean(report.driver.node) || report.executors.wanted > 0;
  return [
    h(
      "header",
      { class: `verdict ${tone}` },
      h("h2", {}, title, " ", h("code", { class: "tag" }, report.verdict)),
      h(
        "p",
        {},
        meaning,
        report.victims.length > 0 && " Other pods are preempted to make room.",
        report.verdict === "partial" && ` ${prospects(report.executors)}`,
      ),
    ),
    report.warnings.map((message) => reasonCard({ code: "warning", message }, "warn")),
    wasPlaced && placement(report, nodes),
    reasons(report.reasons, tone === "good" ? "warn" : tone),
    report.unmodelled.map((what) => reasonCard({ code: "not modelled", message: what }, "plain")),
  ];
}

function placement(report, nodes) {
  const { wanted, placed } = report.executors;
  const driver = report.driver.node ? `lands on ${report.driver.node}` : "has no place";
  return h(
    "figure",
    { class: "stack" },
    h(
      "figcaption",
      {},
      h("span", {}, pod("driver"), `The driver ${driver}`),
      h("span", {}, pod("executor"), `${number(placed)} of ${counted(wanted, "executor")} placed`),
    ),
    landing(report, nodes),
    report.newNodes.length > 0 && newNodes(report.newNodes),
    report.victims.length > 0 && victims(report.victims),
  );
}

/** Say whether pools can grow for the executors that have no place now. */
function prospects({ wanted, placed, afterScaleUp }) {
  const [rest, gained] = [wanted - placed, (afterScaleUp ?? placed) - placed];
  if (gained <= 0) return `No pool can grow for the other ${number(rest)}.`;
  const some = gained < rest ? `${number(gained)} of ` : "";
  return `Pools can grow for ${some}the other ${number(rest)}.`;
}

function newNodes(groups) {
  const beneath = (text) => h("p", { class: "why" }, text);
  const rows = groups.map(({ pool, count, instanceType, instanceTypes, zone, roles }, at) => {
    const others = instanceTypes.filter((name) => name !== instanceType);
    const title = instanceType ? `${number(count)} × ${instanceType}` : counted(count, "node");
    return [
      at,
      [h("strong", {}, title), others.length > 0 && beneath(`or ${others.join(", ")}`)],
      [pool, zone && beneath(zone)],
      capital(roles.map((role) => ROLES[role]).join(" and ")),
    ];
  });
  const caption = "The nodes that pools would add";
  return h("div", { class: "new-nodes card" }, table(caption, NEW_NODE_COLUMNS, rows));
}

function victims(pods) {
  return h(
    "div",
    { class: "victims reason warn" },
    h("strong", {}, `It would preempt ${counted(pods.length, "pod")}`),
    tagsOf(pods, MOST_VICTIMS),
  );
}

function landing({ driver, executors }, nodes) {
  const known = new Map(nodes?.map((node) => [node.name, node]));
  const counts = new Map(Object.entries(executors.nodes).sort(([, a], [, b]) => b - a));
  const names = [...new Set([driver.node, ...counts.keys()])].filter(Boolean);
  const cards = names.slice(0, MOST_NODES).map((name) => {
    const node = known.get(name);
    const isNew = nodes !== null && !node;
    const details = node
      ? [useOf(node, "cpu", "CPU now: "), useOf(node, "memory", "Memory now: "), taintsOf(node)]
      : isNew && h("span", { class: "faint" }, "A node that the autoscaler would add");
    return card(name, isNew ? "ghost" : "", name === driver.node, counts.get(name) ?? 0, details);
  });
  const awaited = (executors.afterScaleUp ?? executors.placed) - executors.placed;
  const growth =
    awaited > 0 && h("span", { class: "faint" }, `Pools can grow for ${number(awaited)}`);
  const [homeless, rest] = [executors.wanted - executors.placed, names.slice(MOST_NODES)];
  const elsewhere = rest.reduce((sum, name) => sum + counts.get(name), 0);
  return h(
    "ul",
    { class: "landing" },
    (homeless > 0 || !driver.node) &&
      card("No place", "ghost homeless", !driver.node, homeless, growth),
    cards,
    rest.length > 0 && card(counted(rest.length, "more node"), "", false, elsewhere),
  );
}

function card(title, kind, hasDriver, executors, details) {
  const held = [hasDriver && "the driver", executors && counted(executors, "executor")].filter(
    Boolean,
  );
  return h(
    "li",
    { class: `card ${kind}`, "data-key": title },
    h("strong", {}, title),
    h(
      "span",
      { class: "pods", role: "img", "aria-label": held.join(" and ") },
      hasDriver && pod("driver"),
      Array.from({ length: Math.min(executors, MOST_PODS) }, () => pod("executor")),
      executors > MOST_PODS && `+${number(executors - MOST_PODS)}`,
    ),
    details,
  );
}

const pod = (role) =>
  h("i", { class: `pod ${role}`, "aria-hidden": "true" }, role[0].toUpperCase());

/** Reasons often share one remedy, which is then given once, after the last of them. */
function reasons(all, tone) {
  return all.map((reason, at) => {
    const isShared = reason.remedy === all[at + 1]?.remedy;
    return reasonCard({ ...reason, remedy: isShared ? null : reason.remedy }, tone);
  });
}
