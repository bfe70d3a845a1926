// A cluster's pools and nodes, with their taints and what their pods request.

import { nodesPath } from "./api.js";
import { clusterNames, onClusterNamesChange } from "./cluster-names.js";
import { h, mount, patch } from "./dom.js";
import { counted, number, pairsOf } from "./format.js";
import { Listing } from "./listing.js";
import { devicesOf, spellTaint, taintsOf, useOf } from "./node-parts.js";
import { emptyState, factList, gauge, nodesAddress, table } from "./parts.js";
import { blindSpots, poolTable } from "./pools.js";
import { getJson, persist, sleep } from "./streams.js";

const REFRESH_MS = 5000;
const COLUMNS = [
  ["Node", "main-column"],
  ["Taints", "taints-column wide-only"],
  ["CPU", "gauge-column"],
  ["Memory", "gauge-column"],
  ["Pods", "figure wide-only"],
];
const NO_NODES = { items: [], pools: [], unseen: {}, unreadable: [] };
const BY_NAME = new Intl.Collator("en", { numeric: true });

export async function showNodes(main, { query, signal }) {
  const find = mount(main, "nodes-view");
  const listing = new Listing(find, { query, noun: "node", draw });
  const cluster = query.get("cluster");
  let [nodes, pools, absence] = [[], [], emptyState("Loading nodes…")];

  function draw() {
    const [chosen, resource] = [listing.filter("pool"), listing.filter("sort")];
    // A node may be in two declared pools, and its `pool` names only one.
    const members = new Set(pools.flatMap((pool) => (pool.name === chosen ? pool.nodes : [])));
    const inPool = chosen ? nodes.filter(({ name }) => members.has(name)) : nodes;
    const found = listing.search(inPool, matches);
    const fullness = (node) => node.requested[resource] / node.allocatable[resource] || 0;
    if (resource) found.sort((a, b) => fullness(b) - fullness(a));
    listing.form.hidden = !nodes.length && !chosen;
    listing.offer(
      "pool",
      "Any pool",
      pools.map(({ name }) => name),
    );
    patch(find("#pools"), pools.length > 0 && poolTable(pools, chosen));
    patch(find("#totals"), nodes.length > 0 && totals(found));
    const unmatched = emptyState(inPool.length ? "No node matches" : "This pool has no nodes");
    listing.show(found, nodeTable, nodes.length ? unmatched : absence);
  }

  function drawTabs() {
    find("#cluster-tabs").hidden = !clusterNames.length;
    const tabs = clusterNames.map((name) => clusterTab(name, cluster || clusterNames[0]));
    patch(find("#cluster-tabs"), tabs);
  }

  find("#pools").addEventListener("click", ({ target }) => {
    if ("pool" in target.dataset) listing.choose({ pool: target.dataset.pool });
  });
  onClusterNamesChange(drawTabs, signal);
  drawTabs();
  draw();
  while (true) {
    const answer = await persist(signal, (turn) =>
      getJson(nodesPath(cluster), turn).catch(asReason),
    );
    const byName = (a, b) => BY_NAME.compare(a.name, b.name);
    [nodes, pools] = [answer.items.map(searchable).sort(byName), answer.pools.sort(byName)];
    absence = answer.reason
      ? emptyState("No cluster to show", answer.reason.message, answer.reason.remedy)
      : emptyState("The cluster has no nodes", "They appear here as they join.");
    patch(find("#blind-spots"), blindSpots(answer));
    draw();
    await sleep(Math.max(REFRESH_MS, 5 * nodes.length), signal); // A large cluster is a large answer.
  }
}

/** One cluster's outage is not the server's, so it is shown in place of the nodes. */
function asReason(error) {
  const isDown = clusterNames.length > 0 && error.status === 503 && error.code !== "bad_answer";
  if (!isDown && error.code !== "unknown_cluster") throw error;
  return { ...NO_NODES, reason: error };
}

function clusterTab(name, current) {
  const link = { id: `cluster-${name}-tab`, href: nodesAddress(name), "data-key": name };
  return h("a", { ...link, "aria-current": name === current && "page" }, name);
}

function searchable(node) {
  const labels = pairsOf(node.labels);
  const taints = node.taints.flatMap((it) => [spellTaint(it), `${it.key}=${it.value}`]);
  const pairs = [...labels, ...taints].map((pair) => pair.toLowerCase());
  const words = [node.name, node.pool ?? "", node.cordoned ? "cordoned" : "", ...pairs];
  return { ...node, labels, pairs, text: words.join(" ").toLowerCase() };
}

/** `key=value` is a whole label or taint, `key=` any with that key, and other words any part. */
function matches({ text, pairs }, word) {
  if (!word.includes("=")) return text.includes(word);
  return word.endsWith("=") ? pairs.some((pair) => pair.startsWith(word)) : pairs.includes(word);
}

function totals(nodes) {
  const sum = (part, resource) =>
    nodes.reduce((total, node) => total + (node[part][resource] ?? 0), 0);
  const use = (resource) =>
    gauge(resource, sum("requested", resource), sum("allocatable", resource));
  const devices = [...new Set(nodes.flatMap(devicesOf))].sort();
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
  const pool = node.pool && h("span", { class: "aside" }, node.pool);
  const devices = devicesOf(node).map((name) =>
    h("span", { class: "aside" }, `${node.requested[name]} of ${node.allocatable[name]} ${name}`),
  );
  return [
    h(
      "details",
      {},
      h("summary", {}, h("strong", {}, node.name), pool, devices),
      h("pre", { class: "labels" }, node.labels.join("\n") || counted(0, "label")),
    ),
    h("div", { class: "narrow-only" }, taintsOf(node)),
  ];
}
