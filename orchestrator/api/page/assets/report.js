// A check's answer: the verdict, a picture of where the pods land, and what stands in the way.

import { h } from "./dom.js";
import { counted, number } from "./format.js";
import { taintsOf, useOf } from "./node-parts.js";
import { reasonCard } from "./parts.js";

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

export function drawReport(report, nodes) {
  const [tone, title, meaning] = VERDICTS[report.verdict];
  const { wanted, placed } = report.executors;
  const driver = report.driver.node ? `lands on ${report.driver.node}` : "has no place";
  return [
    h(
      "header",
      { class: `verdict ${tone}` },
      h("h2", {}, title, " ", h("code", { class: "tag" }, report.verdict)),
      h("p", {}, meaning),
    ),
    h(
      "figure",
      { class: "stack" },
      h(
        "figcaption",
        {},
        h("span", {}, pod("driver"), `The driver ${driver}`),
        h(
          "span",
          {},
          pod("executor"),
          `${number(placed)} of ${counted(wanted, "executor")} placed`,
        ),
      ),
      landing(report, nodes),
    ),
    reasons(report.reasons, tone === "good" ? "warn" : tone),
    report.unmodelled.map((what) => reasonCard({ code: "not modelled", message: what }, "plain")),
  ];
}

function landing({ driver, executors }, nodes) {
  const known = new Map(nodes.map((node) => [node.name, node]));
  const counts = new Map(Object.entries(executors.nodes).sort(([, a], [, b]) => b - a));
  const names = [...new Set([driver.node, ...counts.keys()])].filter(Boolean);
  const cards = names.slice(0, MOST_NODES).map((name) => {
    const node = known.get(name);
    const details = node
      ? [useOf(node, "cpu", "CPU now: "), useOf(node, "memory", "Memory now: "), taintsOf(node)]
      : h("span", { class: "faint" }, "A node that the autoscaler would add");
    return card(name, node ? "" : "ghost", name === driver.node, counts.get(name) ?? 0, details);
  });
  const [homeless, rest] = [executors.wanted - executors.placed, names.slice(MOST_NODES)];
  const elsewhere = rest.reduce((sum, name) => sum + counts.get(name), 0);
  return h(
    "ul",
    { class: "landing" },
    (homeless > 0 || !driver.node) && card("No place", "ghost homeless", !driver.node, homeless),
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
