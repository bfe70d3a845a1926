// Who did what to a job or a schedule.

import { h } from "./dom.js";
import { jobLink, time } from "./parts.js";

const JOB_ID = /\b(j[a-z0-9]{12})\b/;
const DEEDS = new Map([
  ["cancel", "Cancelled"],
  ["replace", "Replaced"],
  ["rerun", "Rerun"],
  ["priority", "Priority changed"],
  ["resize", "Resized"],
  ["dispatch", "Sent to a cluster"],
  ["run", "Run on request"],
  ["backfill", "Backfilled"],
  ["apply", "Applied"],
  ["pause", "Paused"],
  ["resume", "Resumed"],
]);

export function actionList(actions) {
  return h("ol", { id: "actions", class: "timeline card" }, actions.map(drawAction));
}

function drawAction({ type, user, time: moment, detail }) {
  const linked = detail.split(JOB_ID).map((piece, at) => (at % 2 ? jobLink(piece) : piece));
  return h(
    "li",
    {},
    time(moment),
    h(
      "div",
      {},
      h("strong", {}, DEEDS.get(type) ?? type),
      type === "resize" ? [" by ", h("code", {}, "sizing: auto")] : user && ` by ${user}`,
      h("p", { class: "faint" }, linked),
    ),
  );
}
