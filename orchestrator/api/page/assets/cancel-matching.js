// The dialog that cancels every job that matches a filter, once it has shown how many and which.

import { send } from "./api.js";
import { h, patch } from "./dom.js";
import { commandLine, counted, number } from "./format.js";
import { stateBadge, tags } from "./parts.js";
import { watched } from "./streams.js";

const MOST_NAMED = 100;

/** `filter` has the API's parameters. `report` is told what has been cancelled. */
export function cancelMatchingDialog(filter, { report, signal }) {
  const count = h("p", { role: "status" }, "Counting the jobs…");
  const preview = h("div", { class: "stack" });
  let [newest, cancelled] = [null, 0];

  async function prepare(open) {
    const named = [];
    let [total, skipped] = [0, 0];
    for await (const page of pages({ ...filter, dryRun: true }, open)) {
      named.push(...page.items.slice(0, MOST_NAMED - named.length));
      total += page.items.length;
      skipped += page.skipped;
      if (page.next) patch(count, `Counting the jobs: ${number(total)} so far…`);
    }
    patch(
      count,
      h("strong", {}, `${total ? counted(total, "job") : "No job"} would be cancelled.`),
      skipped > 0 && ` That leaves out ${counted(skipped, "job")} that you may not cancel.`,
    );
    if (!total) return false;
    newest = named[0].number;
    patch(preview, jobList(named, total), consequence(filter));
    return true;
  }

  async function submit() {
    // The cursor keeps out the jobs that were submitted after the count.
    for await (const page of pages({ ...filter, cursor: newest + 1 }, signal)) {
      cancelled += page.items.length;
      report(`Cancelled ${counted(cancelled, "job")}.`);
    }
  }

  return {
    title: "Cancel the jobs that match?",
    content: [tags(Object.entries(filter).map((pair) => pair.join(": "))), count, preview],
    dismiss: "Keep them",
    confirm: "Yes, cancel them",
    tone: "danger",
    prepare,
    submit,
  };
}

async function* pages(parameters, signal) {
  const query = new URLSearchParams({ ...parameters, limit: 1000 });
  while (true) {
    const path = `v1/jobs/cancel?${query}`;
    const page = await watched(signal, (either) => send("POST", path, { signal: either }));
    yield page;
    if (!page.next) return;
    query.set("cursor", page.next);
  }
}

function jobList(jobs, total) {
  const item = ({ id, name, state, args }) =>
    h(
      "li",
      {},
      stateBadge(state),
      h("div", {}, h("strong", {}, name), " ", h("code", {}, commandLine(args) || id)),
    );
  return h(
    "ul",
    { class: "preview card", tabindex: 0, "aria-label": "The jobs that would be cancelled" },
    jobs.map(item),
    total > jobs.length && h("li", { class: "faint" }, `And ${number(total - jobs.length)} more`),
  );
}

function consequence({ state }) {
  return h(
    "p",
    {},
    "They are stopped, and not retried. Jobs that are submitted from now on are left alone.",
    Boolean(state) && ` What counts is whether a job is ${state} when you confirm.`,
  );
}
