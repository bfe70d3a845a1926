// Shows the view that the address names, and asks for a token when the server wants one.

import { Problem, hasAnswers } from "./api.js";
import { caller, followCaller, maySubmit, onCallerChange } from "./caller.js";
import { showCheck } from "./check-view.js";
import { clusterNames, onClusterNamesChange, refreshClusterNames } from "./cluster-names.js";
import { showClusters } from "./clusters-view.js";
import { h, mount, patch } from "./dom.js";
import { showJob } from "./job-view.js";
import { showJobs } from "./jobs-view.js";
import { showNodes } from "./nodes-view.js";
import { problemCards, time } from "./parts.js";
import { showQueues } from "./queues-view.js";
import { showSchedule } from "./schedule-view.js";
import { showSchedules } from "./schedules-view.js";
import { showOutage } from "./streams.js";
import { forgetToken, keepToken, onSignOutElsewhere, signOutOtherTabs, token } from "./token.js";
import { showUsage } from "./usage-view.js";

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");

let visit = null; // Aborting it stops all that the view does.
let identifying = null; // Not part of the visit: a view that fails still says who is signed in.
const listAddresses = new Map(); // By section: its list as it was left, with its filters and page.

function viewOf(section, steps) {
  if (section === "jobs") return steps.length ? showJob : showJobs;
  if (section === "schedules") return steps.length ? showSchedule : showSchedules;
  return (
    new Map([
      ["queues", showQueues],
      ["clusters", showClusters],
      ["nodes", showNodes],
      ["usage", showUsage],
      ["check", showCheck],
    ]).get(section) ?? showNowhere
  );
}

function route() {
  const isFirst = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  const [path, search] = location.hash.slice(1).split(/\?(.*)/);
  const [section = "jobs", ...steps] = path.split("/").filter(Boolean);
  const focusedId = document.activeElement.id;
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  }
  signOut.hidden = !token;
  showOutage(null);
  const listAddress = listAddresses.get(section) ?? `#/${section}`;
  const context = { steps, query: new URLSearchParams(search), signal, listAddress };
  viewOf(section, steps)(main, context).catch((error) => signal.aborted || fail(error));
  arrive(isFirst ? null : focusedId);
  identify();
}

function identify() {
  identifying?.abort();
  const { signal } = (identifying = new AbortController());
  const alsoRead = () => refreshClusterNames(signal);
  followCaller(signal, alsoRead).catch((error) => signal.aborted || fail(error));
}

function drawCaller() {
  const { user, role, expiresAt } = caller;
  patch(
    document.getElementById("caller"),
    user ? [h("span", { class: "unseen" }, "Signed in as "), h("strong", {}, user)] : "No sign-in",
    " ",
    h("span", { class: "tag plain" }, role),
    expiresAt && [" ", h("span", { class: "wide-only" }, "expires ", time(expiresAt))],
  );
  document.querySelector(".top [href='#/check']").hidden = !maySubmit();
}

/** Name the view, and put the focus in it: on the tab that was chosen, or else on its heading. */
function arrive(focusedId) {
  const heading = main.querySelector("h1");
  heading.tabIndex = -1;
  document.title = `${heading.textContent} · Berth`;
  if (focusedId === null) return;
  (main.querySelector(`.tabs [id="${focusedId}"]`) ?? heading).focus({ preventScroll: true });
  if (document.activeElement === heading) scrollTo(0, 0);
}

function fail(error) {
  visit.abort();
  if (!(error instanceof Problem)) {
    reportError(error);
    error = new Problem({
      message: `The page failed: ${error}`,
      remedy: "Reload it, and report this.",
    });
  }
  if (error.status === 401) return askForToken(error);
  showError(error.status === 404 ? "Not found" : "This cannot be shown", error);
  arrive("");
}

function showError(title, problem) {
  main.replaceChildren(h("div", { class: "stack" }, h("h1", {}, title), problemCards(problem)));
}

async function showNowhere() {
  showError(
    "Not found",
    new Problem({ message: "There is no such page.", remedy: "Choose one above." }),
  );
}

/** Forget the token and reload, which drops all that any view remembers of this user. */
function leave(rejection = "") {
  visit.abort();
  identifying.abort();
  forgetToken();
  main.replaceChildren();
  history.replaceState({ rejection }, "");
  location.reload();
}

function askForToken(problem) {
  identifying.abort();
  const rejection = token ? problem.message : history.state?.rejection;
  if (hasAnswers) return leave(rejection);
  const find = mount(main, "sign-in-view");
  find("#rejection").textContent = rejection;
  history.replaceState(null, "");
  forgetToken();
  signOut.hidden = true;
  arrive(null);
  find("#token").focus();
  find("form").addEventListener("submit", (event) => {
    event.preventDefault();
    keepToken(find("#token").value.trim(), { onDevice: find("#remember").checked });
    route();
  });
}

signOut.addEventListener("click", () => {
  leave();
  signOutOtherTabs();
});
onSignOutElsewhere(leave);
onCallerChange(drawCaller);
onClusterNamesChange(() => {
  document.querySelector(".top [href='#/clusters']").hidden = !clusterNames.length;
});
document.getElementById("skip").addEventListener("click", () => main.querySelector("h1").focus());
document.addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  const isTyping = event.target.matches("textarea, select, input:not([type=radio])");
  if (event.key !== "/" || !search || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
});
addEventListener("hashchange", ({ oldURL }) => {
  const { hash } = new URL(oldURL);
  const [, section] = /^#\/(jobs|schedules)(?:\?|$)/.exec(hash) ?? [];
  if (section) listAddresses.set(section, hash);
  route();
});
route();
