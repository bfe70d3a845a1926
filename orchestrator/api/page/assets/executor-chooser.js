// Chooses whose output the log shows, and says why the chosen executor's was saved.

import { Problem, jobPath } from "./api.js";
import { mayRead } from "./caller.js";
import { h, offer, patch } from "./dom.js";
import { counted, isFinal, number } from "./format.js";
import { prose } from "./parts.js";
import { keepFresh } from "./streams.js";

const REFRESH_MS = 5000;
const MOST_IN_GROUP = 100;

/** `chosen` gives an executor's id as text, or null for the driver, and `choose` takes the same. */
export async function followExecutors(find, { id, current, chosen, choose, signal }) {
  const [select, field] = [find("#executor"), find("#executor-id")];
  let [byId, problem] = [new Map(), null];

  function draw() {
    const groups = groupsOf(byId);
    const listed = groups.flatMap(([, ids]) => ids.slice(0, MOST_IN_GROUP));
    patch(
      select,
      h("option", { value: "" }, "Driver"),
      chosen() && !listed.includes(chosen()) ? option(chosen()) : null,
      groups.map(optionGroup),
    );
    if (select.value !== (chosen() ?? "")) select.value = chosen() ?? "";
    select.hidden &&= select.length === 1;
    offer(field, listed.length < byId.size || Boolean(problem));
    patch(
      find("#executor-notes"),
      problem && prose(`The executors can't be listed. ${problem.message}`),
      byId.get(chosen())?.map(savedNote),
    );
  }

  function show(answer) {
    problem = answer instanceof Problem ? answer : null;
    if (answer?.items) byId = Map.groupBy(answer.items, (executor) => String(executor.id));
    draw();
    return isFinal(current().state) && !problem ? Infinity : Math.max(REFRESH_MS, 5 * byId.size);
  }

  select.addEventListener("change", () => {
    field.value = "";
    choose(select.value || null);
    draw();
  });
  field.addEventListener("change", () => {
    if (!field.value || !field.reportValidity()) return;
    choose(String(field.valueAsNumber));
    draw();
  });
  const occasion = () => (mayRead(current()) ? current().state : null);
  await keepFresh(`${jobPath(id)}/executors`, { occasion, show, signal });
}

/** Return [title, ids]. An id that runs now counts as running, whatever earlier attempts saved. */
function groupsOf(byId) {
  const ids = [...byId.keys()].sort((a, b) => a - b);
  const runs = (id) => byId.get(id).some((executor) => executor.running);
  const groups = [
    ["Saved output", ids.filter((id) => !runs(id))],
    ["Running", ids.filter(runs)],
  ];
  return groups.filter(([, members]) => members.length);
}

function optionGroup([title, ids]) {
  const part = `${title}: the first ${number(MOST_IN_GROUP)} of ${counted(ids.length, "executor")}`;
  const label = ids.length > MOST_IN_GROUP ? part : title;
  return h("optgroup", { label, "data-key": title }, ids.slice(0, MOST_IN_GROUP).map(option));
}

const option = (id) => h("option", { value: id, "data-key": id }, `Executor ${id}`);

const savedNote = ({ attempt, failure }) =>
  failure ? prose(`Saved in attempt ${attempt}: ${failure}`) : null;
