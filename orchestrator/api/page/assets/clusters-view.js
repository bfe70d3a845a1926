// The clusters: the state, live jobs and use of each and, for admins, what can be done to it.

import { Problem } from "./api.js";
import { isAdmin, onCallerChange } from "./caller.js";
import { ACTIONS, actionDialog } from "./cluster-actions.js";
import { noteClusters } from "./cluster-names.js";
import { ActionDialog } from "./dialog.js";
import { h, mount, patch } from "./dom.js";
import { counted, number } from "./format.js";
import { devicesOf, useOf } from "./node-parts.js";
import {
  emptyState,
  factList,
  jobLink,
  nodesAddress,
  problemCards,
  reasonCard,
  stateBadge,
  time,
} from "./parts.js";
import { Poller } from "./poller.js";

const DEEDS = new Map([
  ["drain", "Drained"],
  ["declare-lost", "Declared lost"],
]);

export async function showClusters(main, { signal }) {
  const box = mount(main, "clusters-view")("#clusters");
  const [dialog, poller] = [new ActionDialog(main, signal), new Poller()];
  let clusters = null;
  const named = (name) => clusters.find((it) => it.name === name);

  function draw() {
    dialog.closeIfImpossible();
    patch(box, clusters?.map(clusterCard) ?? emptyState("Loading clusters…"));
  }

  function show(answer) {
    if (answer instanceof Problem) return patch(box, problemCards(answer));
    noteClusters((clusters = answer.items));
    draw();
  }

  box.addEventListener("click", ({ target: { dataset } }) => {
    const { verb, cluster: name } = dataset;
    if (!verb) return;
    const options = actionDialog(verb, named(name), { refresh: () => poller.refresh(), signal });
    const isPossible = () =>
      isAdmin() && Boolean(named(name)) && ACTIONS[verb].applies(named(name));
    dialog.open({ ...options, isPossible });
  });
  onCallerChange(draw, signal);
  draw();
  await Promise.all([poller.follow(() => "v1/clusters", show, signal), dialog.failure]);
}

function clusterCard(cluster) {
  const { name, state, reason, drained, actions, leftovers } = cluster;
  return h(
    "section",
    { class: "cluster card stack", "data-key": name, "aria-label": name },
    h(
      "div",
      { class: "heading" },
      h("h2", {}, name),
      stateBadge(state),
      drained && closingNote(actions.at(-1)),
      isAdmin() && h("div", { class: "toolbar" }, buttons(cluster)),
    ),
    reason && reasonCard(reason, "bad"),
    facts(cluster),
    leftovers > 0 &&
      h(
        "p",
        { class: "status-line warn" },
        `${counted(leftovers, "lost attempt")} may still run there. `,
        "Berth removes what is left once the cluster answers.",
      ),
    liveJobs(cluster),
  );
}

function buttons(cluster) {
  const { name } = cluster;
  const offered = Object.entries(ACTIONS).filter(([, { applies }]) => applies(cluster));
  return offered.map(([verb, { label, tone }]) => {
    const action = { "data-verb": verb, "data-cluster": name, "aria-label": `${label} ${name}` };
    return h("button", { type: "button", class: tone, ...action }, label);
  });
}

function closingNote(action) {
  if (!DEEDS.has(action?.type)) return null;
  const { type, user, time: moment } = action;
  return h("span", { class: "why" }, DEEDS.get(type), user && ` by ${user}`, " at ", time(moment));
}

function facts(cluster) {
  const { name, backend, address, running, nodes } = cluster;
  const use = (label, resource) => [label, nodes > 0 && useOf(cluster, resource)];
  const link = { href: nodesAddress(name), "aria-label": `${counted(nodes, "node")} in ${name}` };
  return factList([
    ["Backend", [h("code", {}, backend), address && h("p", { class: "why" }, address)]],
    ["Live jobs", number(running)],
    ["Nodes", nodes === null ? "Not seen" : h("a", link, number(nodes))],
    use("CPU requested", "cpu"),
    use("Memory requested", "memory"),
    ...devicesOf(cluster).map((device) => use(device, device)),
  ]);
}

function liveJobs({ jobs, running }) {
  if (!jobs.length) return null;
  const title = running > jobs.length ? `The ${jobs.length} oldest live jobs` : "Its live jobs";
  return h(
    "details",
    {},
    h("summary", { class: "why" }, title),
    h("div", { class: "inputs" }, jobs.map(jobLink)),
  );
}
