// The size that Berth advises for the jobs of one name and queue.

import { Problem, jobPath } from "./api.js";
import { memoryOf } from "./attempt-usage.js";
import { h, patch } from "./dom.js";
import { counted, hours, mebibytes } from "./format.js";
import { jobsAddress, problemCards, prose } from "./parts.js";
import { keepFresh } from "./streams.js";

const REFRESH_MS = 60_000; // Other runs of the job change it too.
const RETRY_MS = 5000;
const ROLES = { driver: "The driver", executor: "Each executor" };

export async function followAdvice(box, { id, current, signal }) {
  function show(answer) {
    const isRefused = answer instanceof Problem;
    patch(box, isRefused ? problemCards(answer) : drawAdvice(answer));
    return isRefused ? RETRY_MS : REFRESH_MS;
  }

  box.addEventListener("click", async ({ target }) => {
    if (target.id !== "copy") return;
    const outcome = await copy(box.querySelector("#paste"));
    patch(box.querySelector("#copied"), outcome);
  });
  await keepFresh(`${jobPath(id)}/advice`, { occasion: () => current().state, show, signal });
}

function drawAdvice(advice) {
  const { verdict, summary, paste } = advice;
  if (verdict === "too_little_evidence") return h("div", { class: "faint" }, prose(summary));
  const roles = Object.keys(ROLES).filter((name) => advice[name]);
  return h(
    "div",
    { class: `reason advice ${verdict === "keep" ? "good" : "busy"}` },
    prose(summary),
    h("p", { class: "faint" }, saving(advice.savedGibHours), basis(advice)),
    h(
      "div",
      { class: "columns" },
      roles.map((name) => drawRole(name, advice[name])),
    ),
    paste && drawPaste(paste),
  );
}

function saving(saved) {
  if (!saved) return null;
  return `That ${saved > 0 ? "saves" : "costs"} ${hours(Math.abs(saved))} GiB-hours a run. `;
}

function basis({ name, queue, runs }) {
  const href = jobsAddress({ name: name.replace(/[*?[]/g, "[$&]"), queue }); // It is a glob there.
  return ["It rests on ", h("a", { href }, counted(runs.length, "recent run")), "."];
}

function drawRole(name, { current, advised, evidence }) {
  const [before, after] = [current, advised].map((size) => mebibytes(memoryOf(size)));
  const change = before === after ? before : `from ${before} to ${after}`;
  return h(
    "section",
    { class: "traits", "data-key": name },
    h("h3", {}, `${ROLES[name]}: ${change}`),
    prose(evidence.map((line) => `- ${line}`).join("\n")),
  );
}

function drawPaste(paste) {
  return h(
    "div",
    { class: "remedy prose" },
    h(
      "div",
      { class: "toolbar" },
      h("strong", {}, "To merge into the job's file"),
      h("button", { id: "copy", type: "button" }, "Copy"),
      h("span", { id: "copied", class: "faint", role: "status" }),
    ),
    h("pre", { id: "paste" }, paste),
  );
}

/** Return what to tell the user. A page served by plain HTTP has no `navigator.clipboard`. */
async function copy(block) {
  try {
    await navigator.clipboard.writeText(block.textContent);
    return "Copied.";
  } catch {
    getSelection().selectAllChildren(block);
    return document.execCommand("copy") ? "Copied." : "It is selected, for you to copy.";
  }
}
