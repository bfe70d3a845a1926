// A job's usage: the advice on its size, and what each attempt requested and used.

import { followAdvice } from "./advice.js";
import { attemptUsage } from "./attempt-usage.js";
import { h, mount, patch } from "./dom.js";
import { emptyState } from "./parts.js";

export async function showJobUsage(panel, { id, current, onChange, signal }) {
  const find = mount(panel, "usage-panel");

  function draw() {
    const job = current();
    const cards = job.attempts.toReversed().map((attempt) => attemptUsage(attempt, job));
    const absence = h("div", { class: "card" }, emptyState("The job has not been launched"));
    patch(find("#attempts"), cards.length ? cards : absence);
    find("#about-peaks").hidden = !job.attempts.some(
      ({ usage }) => usage?.driver.used || usage?.executor.used,
    );
  }

  onChange(draw);
  draw();
  await followAdvice(find("#advice"), { id, current, signal });
}
