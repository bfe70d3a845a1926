// Opens a job's Spark UI: the driver's while it runs, and then the history server's.
//
// It is a real link, whose address is fetched beforehand. A tab that a script opened after
// awaiting the server would be blocked as a pop-up.

import { Problem, jobPath } from "./api.js";
import { mayRead } from "./caller.js";
import { offer, patch } from "./dom.js";
import { isFinal } from "./format.js";
import { isWebAddress, problemCards } from "./parts.js";
import { keepFresh } from "./streams.js";

const SOONEST_MS = 5000;
const RETRY_MS = 15_000;
const LATEST_MS = 60_000; // So that a link still has most of its life when it is opened.
const NOT_WEB = new Problem({
  code: "bad_answer",
  message: "The Spark UI's address is not an http or https one.",
  remedy: "Ask an admin to check the address in the server's settings.",
});

let lastSeen = null; // So that a change of tab does not take the control away for a moment.

export async function followSparkUi(find, { id, current, onChange, signal }) {
  const [link, button] = [find("#spark-ui"), find("#no-spark-ui")];
  let answer = lastSeen?.id === id && Date.now() - lastSeen.at < LATEST_MS ? lastSeen.answer : null;
  let isAsked = false;

  const isLive = () => current().state === "running" && mayRead(current());

  function draw() {
    const target = isLive() ? answer : historyOf(current());
    const problem = target instanceof Problem ? target : null;
    const url = target?.url;
    const hadFocus = [link, button].includes(document.activeElement);
    url ? link.setAttribute("href", url) : link.removeAttribute("href");
    patch(link, target?.kind === "history" ? "Spark UI (history)" : "Spark UI");
    offer(link, Boolean(url));
    offer(button, Boolean(problem));
    if (hadFocus && target) (url ? link : button).focus({ preventScroll: true });
    isAsked &&= Boolean(problem);
    button.ariaExpanded = isAsked;
    patch(find("#spark-ui-problem"), isAsked && problemCards(problem));
  }

  function show(latest) {
    answer = latest?.url === undefined || isWebAddress(latest.url) ? latest : NOT_WEB;
    lastSeen = { id, answer, at: Date.now() };
    draw();
    if (!answer?.url) return RETRY_MS;
    const life = answer.expiresAt ? Date.parse(answer.expiresAt) - Date.now() : Infinity;
    return Math.min(Math.max(life / 2, SOONEST_MS), LATEST_MS);
  }

  button.addEventListener("click", () => {
    isAsked = !isAsked;
    draw();
  });
  onChange(draw);
  draw();
  const occasion = () => (isLive() ? current().attempts.at(-1).number : null);
  await keepFresh(`${jobPath(id)}/ui`, { occasion, show, signal });
}

function historyOf(job) {
  const url = job.links?.history;
  return isFinal(job.state) && mayRead(job) && isWebAddress(url) ? { url, kind: "history" } : null;
}
