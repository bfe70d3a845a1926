// Every cluster's answer about one job, from a check or from a refused submission.

import { h } from "./dom.js";
import { counted } from "./format.js";
import { drawReport, verdictTone } from "./report.js";

const LAUNCHING = ["fits", "partial", "scale-up", "unknown"];
const CLOSED = new Map([
  ["cluster_drained", "drained"],
  ["cluster_unreachable", "does not answer"],
]);

/** The verdict on the whole, for a report that has `clusters`. */
export function overallVerdict({ verdict, cluster }) {
  const otherwise = verdict === "never" ? "Every cluster refuses it" : "No cluster takes it now";
  return h(
    "header",
    { class: `verdict ${verdictTone(verdict)}` },
    h(
      "h2",
      {},
      LAUNCHING.includes(verdict) ? `It would go to ${cluster}` : otherwise,
      " ",
      h("code", { class: "tag" }, verdict),
    ),
    verdict !== "never" &&
      h("p", {}, "A job goes to the cluster with the best verdict, and then the most room."),
  );
}

/** A submission that every cluster refused, with the first one's report open. */
export function refusalOfAll(reports) {
  const isOpen = (report) => report === reports[0];
  return [overallVerdict({ verdict: "never" }), clusterReports(reports, { isOpen })];
}

/** A line for each report, which opens to all of it. `nodes` has those known, by cluster. */
export function clusterReports(reports, { isOpen, nodes = new Map() }) {
  return reports.map((report) => {
    const { cluster, verdict, room, reasons } = report;
    const note =
      CLOSED.get(reasons[0]?.code) ?? (room > 0 && `room for ${counted(room, "executor")}`);
    return h(
      "details",
      { class: "cluster-report card", "data-key": cluster, open: isOpen(report) },
      h(
        "summary",
        {},
        h("strong", {}, cluster),
        " ",
        h("code", { class: `tag ${verdictTone(verdict)}` }, verdict),
        note && h("span", { class: "aside" }, note),
      ),
      h("div", { class: "stack" }, drawReport(report, nodes.get(cluster) ?? null)),
    );
  });
}
