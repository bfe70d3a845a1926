// The jobs that the list filters: listed once, then kept current by events.

import { jobPath, overNetwork, request, unreachable } from "./api.js";
import { headline, isFinal } from "./format.js";
import { events, getJson, isUnknownEvent, sleep, watched } from "./streams.js";

/** How many of the newest jobs are loaded unasked. Older ones that still run are loaded too. */
const WINDOW = 20_000;
const BATCH_MS = 200;
const MOST_LOOKUPS = 20; // For one batch of events.

export class JobIndex {
  /** Newest first. */
  rows = [];
  isLoading = true;
  #byId = new Map();
  #limit = WINDOW;
  #listed = 0;
  #added = 0;
  #cursor = null;
  #lastEvent = null;

  get hasOlder() {
    return !this.isLoading && this.#cursor !== null;
  }

  /** The next call of `follow` loads another window of older jobs. */
  widen() {
    this.#limit += WINDOW;
  }

  /** Carry on from wherever the last call was cut off. It returns only to be called again. */
  async follow(signal, changed) {
    await this.#begin(signal);
    this.isLoading = true;
    while (this.#cursor && this.#listed < this.#limit) {
      changed();
      await this.#loadOlder(signal);
    }
    if (this.#cursor) await this.#loadLive(signal);
    this.isLoading = false;
    changed();
    try {
      for await (const batch of events("v1/events", this.#lastEvent, signal)) {
        await this.#apply(batch, signal);
        changed();
        if (this.#added > WINDOW) return; // Start afresh, to keep memory bounded.
        await sleep(BATCH_MS, signal);
      }
    } catch (error) {
      if (!isUnknownEvent(error)) throw error;
      this.#lastEvent = null;
      return;
    }
    throw unreachable();
  }

  /** Start afresh if listing is less work than catching up, or the database is another one. */
  async #begin(signal) {
    const page = await listJobs({ limit: 100 }, signal);
    const missed = page.asOf - this.#lastEvent;
    const isCurrent = this.#lastEvent !== null && missed >= 0 && missed < WINDOW;
    const namesake = page.items.find(({ number }) => number === this.rows[0]?.number);
    const isSame = !namesake || namesake.id === this.rows[0].id;
    if (isCurrent && isSame && this.#added <= WINDOW) return;
    this.#byId.clear();
    this.#added = 0;
    this.#add(page);
    [this.#lastEvent, this.#cursor, this.#listed] = [page.asOf, page.next, page.items.length];
  }

  async #loadOlder(signal) {
    const limit = Math.min(1000, this.#limit - this.#listed);
    const page = await listJobs({ limit, cursor: this.#cursor }, signal);
    this.#add(page);
    this.#cursor = page.next;
    this.#listed += page.items.length;
  }

  async #loadLive(signal) {
    for (let cursor = this.#cursor; cursor;) {
      const page = await listJobs({ limit: 1000, cursor, state: "starting,running" }, signal);
      this.#add(page);
      cursor = page.next;
    }
  }

  /** An event lacks a job's queue and number, so new jobs are listed. */
  async #loadNewer(signal) {
    const [newest, pages] = [this.rows[0]?.number ?? 0, []];
    do {
      const cursor = pages.at(-1)?.next ?? "";
      pages.push(await listJobs({ limit: cursor ? 1000 : 100, cursor }, signal));
    } while (pages.at(-1).next && pages.at(-1).items.at(-1).number > newest);
    // All at once, or an outage between two pages would leave a gap.
    for (const page of pages) this.#add(page);
  }

  async #apply(batch, signal) {
    const unknown = () => batch.filter(({ jobId }) => !this.#byId.has(jobId));
    const before = this.rows.length;
    if (unknown().some((event) => !event.attempt)) await this.#loadNewer(signal);
    // Those that are still unknown are older than the window, and matter only once they run.
    const launched = unknown().filter(({ state }) => state === "starting" || state === "running");
    for (const { id, jobId } of launched.slice(0, MOST_LOOKUPS)) {
      this.#add({ items: [await getJson(jobPath(jobId), signal)], asOf: id });
    }
    this.#added += this.rows.length - before;
    for (const event of batch) {
      const row = this.#byId.get(event.jobId);
      if (row && row.asOf < event.id) {
        const finishedAt = isFinal(event.state) ? event.time : null;
        Object.assign(row, toRow({ ...row, ...event, id: row.id, finishedAt }, event.id));
      }
    }
    this.#lastEvent = batch.at(-1).id;
  }

  #add({ items, asOf }) {
    for (const job of items) {
      this.#byId.set(job.id, toRow({ ...job, attempt: job.attempts.at(-1)?.number }, asOf));
    }
    this.rows = [...this.#byId.values()].sort((a, b) => b.number - a.number);
  }
}

/** `asOf` is the id of an event that the page is no older than. */
function listJobs(query, signal) {
  return watched(signal, async (either) => {
    const response = await request(`v1/jobs?${new URLSearchParams(query)}`, { signal: either });
    const asOf = Number(response.headers.get("Berth-Last-Event-ID"));
    return { ...(await overNetwork(response.json())), asOf };
  });
}

/** Keep only what the list shows. */
function toRow(job, asOf) {
  const { id, number, name, user, queue, state, attempt, submittedAt, finishedAt } = job;
  const why = headline(job.reason?.message ?? "").slice(0, 300);
  const executors = job.executors && {
    running: job.executors.running,
    wanted: job.executors.wanted,
  };
  const text = [id, name, user, queue, job.reason?.code, why].join(" ").toLowerCase();
  return {
    id,
    number,
    name,
    user,
    queue,
    state,
    attempt,
    submittedAt,
    finishedAt,
    why,
    executors,
    text,
    asOf,
  };
}
