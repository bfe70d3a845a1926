// The cluster's nodes, with their taints and what their pods request.

import { json } from "./api.js";
import { h, mount, patch } from "./dom.js";
import { counted, number } from "./format.js";
import { Listing } from "./listing.js";
import { devicesOf, spellTaint, taintsOf, useOf } from "./node-parts.js";
import { emptyState, factList, gauge, table } from "./parts.js";
import { persist, sleep } from "./streams.js";

const REFRESH_MS = 5000;
const MOST_DEVICES = 4;
const COLUMNS = [
  ["Node", "main-column"],
  ["Taints", "taints-column wide-only"],
  ["CPU", "gauge-column"],
  ["Memory", "gauge-column"],
  ["Pods", "figure wide-only"],
];
const BY_NAME = new Intl.Collator("en", { numeric: true });

export async function showNodes(main, { query, signal }) {
  const find = mount(main, "nodes-view");
  const listing = new Listing(find, { query, noun: "node", draw });
  let [nodes, absence] = [[], emptyState("Loading nodes…")];

  function draw() {
    const [found, resource] = [listing.search(nodes), listing.filter("sort")];
    const fullness = (node) => node.requested[resource] / node.allocatable[resource] || 0;
    if (resource) found.sort((a, b) => fullness(b) - fullness(a));
    listing.form.hidden = !nodes.length;
    patch(find("#totals"), nodes.length > 0 && totals(found));
    listing.show(found, nodeTable, nodes.length ? emptyState("No node matches") : absence);
  }

  draw();
  while (true) {
    const { items, reason } = await persist(signal, (turn) => json("v1/nodes", { signal: turn }));
    nodes = items.map(searchable).sort((a, b) => BY_NAME.compare(a.name, b.name));
    absence = reason
      ? emptyState("No cluster to show", reason.message, reason.remedy)
      : emptyState("The cluster has no nodes", "They appear here as they join.");
    draw();
    await sleep(Math.max(REFRESH_MS, 5 * nodes.length), signal); // A large cluster is a large answer.
  }
}

function searchable(node) {
  const labels = Object.entries(node.labels).map(([key, value]) => `${key}=${value}`);
  const words = [
    node.name,
    node.cordoned ? "cordoned" : "",
    ...labels,
    ...node.taints.map(spellTaint),
  ];
  return { ...node, labels, text: words.join(" ").toLowerCase() };
}

function totals(nodes) {
  const sum = (part, resource) =>
    nodes.reduce((total, node) => total + (node[part][resource] ?? 0), 0);
  const use = (resource) =>
    gauge(resource, sum("requested", resource), sum("allocatable", resource));
  const devices = [...new Set(nodes.flatMap(devicesOf))].slice(0, MOST_DEVICES);
  return factList([
    ["Nodes", number(nodes.length)],
    ["CPU requested", use("cpu")],
    ["Memory requested", use("memory")],
    ...devices.map((device) => [device, use(device)]),
  ]);
}

function nodeTable(nodes) {
  return table(
    "Nodes, and what their pods request",
    COLUMNS,
    nodes.map((node) => [
      node.name,
      nameCell(node),
      taintsOf(node),
      useOf(node, "cpu"),
      useOf(node, "memory"),
      number(node.requested.pods ?? 0),
    ]),
  );
}

function nameCell(node) {
  const devices = devicesOf(node).map((name) =>
    h("span", { class: "aside" }, `${node.requested[name]} of ${node.allocatable[name]} ${name}`),
  );
  return [
    h(
      "details",
      {},
      h("summary", {}, h("strong", {}, node.name), devices),
      h("pre", { class: "labels" }, node.labels.join("\n") || counted(0, "label")),
    ),
    h("div", { class: "narrow-only" }, taintsOf(node)),
  ];
}
