// Reads one answer again and again while the tab is visible, for what changes with no event.

import { isRefusal } from "./api.js";
import { getJson, persist, sleep } from "./streams.js";

const REFRESH_MS = 3000;

export class Poller {
  #round = null;

  /** Ask again now. An answer that is on its way is dropped, as it may be out of date. */
  refresh() {
    this.#round?.abort();
  }

  /** Give `show` each answer or refusal at the path that `pathNow` returns. */
  async follow(pathNow, show, signal) {
    while (true) {
      const round = (this.#round = new AbortController());
      const either = AbortSignal.any([signal, round.signal]);
      try {
        const answer = await persist(either, (turn) => getJson(pathNow(), turn).catch(asAnswer));
        either.throwIfAborted();
        show(answer);
        await sleep(REFRESH_MS, either);
      } catch (error) {
        if (signal.aborted || !round.signal.aborted) throw error;
      }
    }
  }
}

/** A refusal that may pass is an outage, during which the last answer stays in view. */
function asAnswer(error) {
  if (!isRefusal(error) || error.mayPass) throw error;
  return error;
}
