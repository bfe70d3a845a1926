// "Will it run?": sends a job file to be checked, and shows the answer.

import { Problem, json, nodesPath } from "./api.js";
import { clusterNames, noteClusters } from "./cluster-names.js";
import { clusterReports, overallVerdict } from "./cluster-reports.js";
import { announce, mount, patch } from "./dom.js";
import { emptyState, problemCards } from "./parts.js";
import { drawReport } from "./report.js";
import { getJson, persist, sleep, watched } from "./streams.js";

const HEARTBEAT_MS = 5000;

// What was typed outlives a visit to another view. It may hold secrets, so it is stored nowhere.
let draft = `name: nightly-etl
main: local:///opt/app/etl.py
image: spark:4.0.0
executor:
  instances: 4
  cores: 2
  memory: 4g
`;

export async function showCheck(main, { signal }) {
  const find = mount(main, "check-view");
  const [form, source, answer] = [find("form"), find("#source"), find("#answer")];
  let asking = null;
  let checked = null; // The text that the answer is about.

  async function check() {
    asking?.abort();
    asking = new AbortController();
    const wanted = AbortSignal.any([signal, asking.signal]);
    const file = {
      method: "POST",
      body: source.value,
      headers: { "Content-Type": "application/yaml" },
    };
    answer.ariaBusy = true;
    try {
      const report = await watched(wanted, (either) =>
        json("v1/check", { ...file, signal: either }),
      );
      if (report.cluster) showClusters(answer, report, wanted);
      else patch(answer, drawReport(report, (await getJson("v1/nodes", wanted)).items));
      announce(answer.firstChild.innerText);
    } catch (error) {
      if (wanted.aborted) return;
      if (!(error instanceof Problem) || error.status === 401) throw error;
      patch(answer, problemCards(error));
      announce(error.message);
    }
    checked = file.body;
    markIfOutdated();
    answer.ariaBusy = false;
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  /** After an edit the verdict goes. The faults and remedies stay, for the user to work from. */
  function markIfOutdated() {
    find("#outdated").hidden = checked === null || checked === source.value;
  }

  async function open(file) {
    draft = source.value = await textOf(file);
    markIfOutdated();
    form.requestSubmit();
  }

  source.value = draft;
  source.addEventListener("input", () => {
    draft = source.value;
    markIfOutdated();
  });
  answer.addEventListener("click", ({ target }) => {
    if (target.dataset.line) selectLine(source, Number(target.dataset.line));
  });
  source.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
  });
  source.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    open(event.dataTransfer.files[0]);
  });
  find("#open").addEventListener("click", () => find("#file").click());
  find("#file").addEventListener("change", async ({ target }) => {
    if (target.files.length) await open(target.files[0]);
    target.value = ""; // So that the same file, once edited, can be opened again.
  });
  const checking = new Promise((_, reject) => {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      check().catch(reject);
    });
  });

  async function introduce() {
    const { reason } = await persist(signal, async (turn) => {
      noteClusters((await getJson("v1/clusters", turn)).items);
      // Among several, one that shows no nodes does not stand in the way.
      return clusterNames.length ? {} : getJson("v1/nodes", turn);
    });
    if (asking) return;
    patch(
      answer,
      reason
        ? emptyState("No cluster to check against", reason.message, reason.remedy)
        : emptyState(
            "Paste, drop or open a job file",
            "It is planned with this server's config, and placed by the simulator.",
          ),
    );
  }

  /** This view asks for nothing by itself, so it would not notice an outage. */
  async function watchServer() {
    await introduce();
    while (true) {
      await sleep(HEARTBEAT_MS, signal);
      await persist(signal, (turn) => getJson("healthz", turn));
    }
  }

  await Promise.all([watchServer(), checking]);
}

/** Show every cluster's report. Its nodes, which may be thousands, are read once it is opened. */
function showClusters(answer, report, signal) {
  const reports = report.clusters ?? [report];
  const [opened, nodes] = [new Set([report.cluster]), new Map()];
  const isOpen = ({ cluster }) => opened.has(cluster);
  const draw = () =>
    patch(answer, overallVerdict(report), clusterReports(reports, { isOpen, nodes }));

  async function onToggle({ target }) {
    if (!target.matches(".cluster-report")) return;
    const cluster = target.dataset.key;
    target.open ? opened.add(cluster) : opened.delete(cluster);
    if (!target.open || nodes.has(cluster)) return;
    try {
      nodes.set(cluster, (await getJson(nodesPath(cluster), signal)).items);
      draw();
    } catch (error) {
      // The report stands without them.
      if (!signal.aborted && !(error instanceof Problem)) throw error;
    }
  }

  answer.addEventListener("toggle", onToggle, { capture: true, signal });
  patch(answer); // Or a report that the user opened for the last check would stay open.
  draw();
}

function selectLine(textarea, line) {
  const lines = textarea.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  textarea.focus();
  textarea.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
  const height = parseFloat(getComputedStyle(textarea).lineHeight);
  textarea.scrollTop = line * height - textarea.clientHeight / 2;
}

/** Unlike `file.text()`, a FileReader heeds the byte order mark of a file saved as UTF-16. */
function textOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result));
    reader.addEventListener("error", () => reject(reader.error));
    reader.readAsText(file);
  });
}
