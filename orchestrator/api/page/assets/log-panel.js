// The output of the driver or of one executor, followed.

import { isRefusal, jobPath, overNetwork, request } from "./api.js";
import { h, mount, offer, patch } from "./dom.js";
import { followExecutors } from "./executor-chooser.js";
import { capital } from "./format.js";
import { LogText, MOST_CHARACTERS } from "./log-text.js";
import { logAddress, problemCards } from "./parts.js";
import { chunks, persist, whenAborted } from "./streams.js";

export async function showLog(panel, { id, query, current, signal }) {
  const find = mount(panel, "log-panel");
  let executor = query.get("executor") || null; // Null for the driver.
  let restart = null;

  function choose(chosen) {
    executor = chosen;
    history.replaceState(null, "", logAddress(id, executor));
    restart.abort();
  }

  function showRefusal(problem) {
    patch(find("#log-refusal"), problem && problemCards(problem));
    for (const part of ["#log", "#log-status", "#download"]) offer(find(part), !problem);
  }

  async function followChosen() {
    while (true) {
      restart = new AbortController();
      const either = AbortSignal.any([signal, restart.signal]);
      showRefusal(null);
      try {
        await followOutput(find, id, executor, either);
      } catch (error) {
        if (!either.aborted && !isRefusal(error)) throw error;
        if (!either.aborted) showRefusal(error);
      }
      await whenAborted(either);
      signal.throwIfAborted();
    }
  }

  const chooser = { id, current, chosen: () => executor, choose, signal };
  await Promise.all([followChosen(), followExecutors(find, chooser)]);
}

async function followOutput(find, id, executor, signal) {
  const [box, status, path] = [find("#log"), find("#log-status"), `${jobPath(id)}/logs`];
  const whose = executor ? `executor ${executor}'s` : "the driver's";
  const source = executor ? { executor } : {};
  let [text, offset, hasEnded] = [new LogText(box, drawStatus), 0, false];

  function drawStatus() {
    const state = describe(text, whose, hasEnded);
    if (status.textContent !== state) status.textContent = state;
  }

  async function follow(turn) {
    // An executor's offsets don't last: once it ends, only the end of its output is kept.
    if (executor) offset = 0;
    const query = { ...source, follow: true, offset, tail: 2 * MOST_CHARACTERS };
    const response = await request(`${path}?${new URLSearchParams(query)}`, { signal: turn });
    const start = Number(response.headers.get("Berth-Log-Offset"));
    if (executor) text = new LogText(box, drawStatus);
    if (start > offset) text.markGap();
    offset = start;
    for await (const bytes of chunks(response)) {
      offset += bytes.length;
      text.add(bytes);
    }
  }

  function save() {
    drawStatus(); // In place of the last download's error.
    const name = executor ? `${id}-executor-${executor}.log` : `${id}.log`;
    download(`${path}?${new URLSearchParams(source)}`, name).catch(
      (problem) => (status.textContent = problem.message),
    );
  }

  box.ariaLabel = capital(`${whose} output`);
  find("#download").addEventListener("click", save, { signal });
  drawStatus();
  await persist(signal, follow);
  hasEnded = true;
  text.draw();
}

function describe({ isEmpty, isCut }, whose, hasEnded) {
  if (isEmpty) return hasEnded ? "There is no saved output." : `Waiting for ${whose} output…`;
  const extent = isCut ? " Only the end is shown: download it for the rest." : "";
  return (hasEnded ? "The job has ended." : `Following ${whose} output.`) + extent;
}

/** A plain link could not carry the token. */
async function download(path, name) {
  const url = URL.createObjectURL(await overNetwork((await request(path)).blob()));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
