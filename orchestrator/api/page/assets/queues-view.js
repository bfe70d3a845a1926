// The queues, with their use, their backlog and, for admins, a way to pause and resume each.

import { send } from "./api.js";
import { isAdmin, onCallerChange } from "./caller.js";
import { clusterNames, onClusterNamesChange } from "./cluster-names.js";
import { ActionDialog } from "./dialog.js";
import { announce, h, mount } from "./dom.js";
import { capital, duration, number, pairsOf } from "./format.js";
import { Listing } from "./listing.js";
import { emptyState, jobsAddress, limitGauges, table, tags, time } from "./parts.js";
import { getJson, persist, sleep } from "./streams.js";

const REFRESH_MS = 3000;
const COLUMNS = [
  ["Queue", "main-column"],
  ["Use and limits", "use-column"],
  ["Running", "figure wide-only"],
  ["Queued", "figure wide-only"],
  ["Oldest wait", "figure wide-only"],
  ["Max priority", "figure priority-column wide-only"],
];
const EFFECTS = {
  pause: "It still takes jobs, but starts none until it is resumed. Those that run carry on.",
  resume: "It starts its queued jobs again.",
};

export async function showQueues(main, { query, signal }) {
  const find = mount(main, "queues-view");
  const listing = new Listing(find, { query, noun: "queue", draw });
  const dialog = new ActionDialog(main, signal);
  let [queues, asked] = [null, 0];

  function draw() {
    dialog.closeIfImpossible();
    const absence = emptyState(queues ? "No queue matches" : "Loading queues…");
    listing.show(listing.search(queues ?? []), queueTable, absence);
  }

  async function refresh(turn) {
    const question = ++asked;
    const { items } = await getJson("v1/queues", turn);
    if (question !== asked) return; // A later answer is on its way.
    queues = items.map(searchable);
    draw();
  }

  function confirm(verb, name) {
    dialog.open({
      title: `${capital(verb)} the queue ${name}?`,
      content: h("p", {}, EFFECTS[verb]),
      confirm: `Yes, ${verb} it`,
      isPossible: () => isAdmin() && queues.some((it) => it.name === name && verbOf(it) === verb),
      async submit() {
        await send("POST", `v1/queues/${encodeURIComponent(name)}/${verb}`, { signal });
        announce(`The queue ${name} is ${verb}d.`);
        await refresh(signal);
      },
    });
  }

  async function poll() {
    while (true) {
      await persist(signal, refresh);
      await sleep(REFRESH_MS, signal);
    }
  }

  listing.box.addEventListener("click", ({ target: { dataset } }) => {
    if (dataset.verb) confirm(dataset.verb, dataset.queue);
  });
  onCallerChange(draw, signal);
  onClusterNamesChange(draw, signal);
  draw();
  await Promise.all([poll(), dialog.failure]);
}

const verbOf = ({ paused }) => (paused ? "resume" : "pause");

function searchable(queue) {
  const { name, paused, labels, clusters } = queue;
  const words = [name, paused ? "paused" : "", ...pairsOf(labels), ...clusters];
  return { ...queue, text: words.join(" ").toLowerCase() };
}

function queueTable(queues) {
  return table(
    "Queues, and how much of their limits is used",
    COLUMNS,
    queues.map((queue) => {
      const { name, running, queued, oldestWait, maxPriority } = queue;
      return [
        name,
        nameCell(queue),
        limitGauges(queue),
        number(running),
        queued > 0 ? backlogLink(queue, number(queued)) : "0",
        oldestWait !== null && duration(oldestWait),
        maxPriority !== null && number(maxPriority),
      ];
    }),
  );
}

function backlogLink({ name, queued }, text) {
  const href = jobsAddress({ queue: name, state: "queued" });
  return h("a", { href, "aria-label": `${number(queued)} queued in ${name}` }, text);
}

function nameCell(queue) {
  const { name, weight, sharedAccess, configured } = queue;
  const notes = [
    weight !== 1 && `weight ${weight}`,
    sharedAccess && "shared access",
    !configured && "no longer in the config",
  ];
  const verb = verbOf(queue);
  const label = `${capital(verb)} ${name}`;
  const action = { type: "button", "data-verb": verb, "data-queue": name, "aria-label": label };
  return h(
    "div",
    { class: "queue" },
    h(
      "div",
      { class: "traits" },
      h(
        "div",
        {},
        h("a", { href: jobsAddress({ queue: name }) }, name),
        notes.map((note) => note && [" ", h("span", { class: "aside" }, note)]),
      ),
      queue.paused && pauseNote(queue.actions.at(-1)),
      clusterNames.length > 0 && configured && clustersNote(queue),
      h("p", { class: "why narrow-only" }, figures(queue)),
      tags(pairsOf(queue.labels)),
    ),
    isAdmin() && h("button", action, capital(verb)),
  );
}

function clustersNote({ clusters }) {
  const text = clusters.length ? `Only on ${clusters.join(", ")}` : "On any cluster";
  return h("p", { class: "why" }, text);
}

function pauseNote({ user, time: moment }) {
  return h(
    "p",
    { class: "status-line warn" },
    "Paused",
    user && ` by ${user}`,
    " at ",
    time(moment),
  );
}

/** What the columns of figures say, for a screen that has no room for them. */
function figures(queue) {
  const { running, queued, oldestWait, maxPriority } = queue;
  return [
    `${number(running)} running, `,
    queued > 0 ? backlogLink(queue, `${number(queued)} queued`) : "0 queued",
    oldestWait !== null && `, oldest wait ${duration(oldestWait)}`,
    maxPriority !== null && `, max priority ${number(maxPriority)}`,
  ];
}
