// The jobs that match the server's filters: listed once, then kept current by events.

import { overNetwork, request, unreachable } from "./api.js";
import { commandLine, headline, isFinal, pairsOf } from "./format.js";
import { events, isUnknownEvent, sleep, watched } from "./streams.js";

/** How many of the newest jobs are loaded unasked. Older ones that still run are loaded too. */
const WINDOW = 20_000;
const BATCH_MS = 200;
const MOST_REREAD = 100; // In one request.

const kept = new Map();

/** `filter` has the API's parameters. The index of all jobs is kept, and the last other one. */
export function indexOf(filter) {
  const key = String(new URLSearchParams(filter));
  if (!kept.has(key)) {
    for (const other of kept.keys()) if (other) kept.delete(other);
    kept.set(key, new JobIndex(filter));
  }
  return kept.get(key);
}

class JobIndex {
  /** Newest first. */
  rows = [];
  isLoading = true;
  #byId = new Map();
  #limit = WINDOW;
  #listed = 0;
  #added = 0;
  #cursor = null;
  #lastEvent = null;
  #hasUnknownLaunch = false;

  constructor(filter) {
    this.filter = filter;
  }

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

  needsRefresh(shown) {
    return this.#hasUnknownLaunch || shown.some(isQueued);
  }

  /**
   * Read what events don't tell: why the queued ones of the rows `shown` wait, which the server
   * works out on each read, and the jobs from before the window that have started.
   */
  async refresh(shown, signal) {
    let stale = shown.filter(isQueued).map(({ number }) => number);
    while (stale.length) {
      const run = this.rows.filter((row) => isQueued(row) && row.number <= stale[0]);
      const reached = run.slice(0, MOST_REREAD).map(({ number }) => number);
      const limit = Math.max(1, reached.findLastIndex((number) => stale.includes(number)) + 1);
      const page = await this.#list({ state: "queued", cursor: stale[0] + 1, limit }, signal);
      this.#add({ ...page, items: page.items.filter(({ id }) => this.#byId.has(id)) });
      stale = stale.filter((number) => number < Number(page.next));
      if (stale.length) await sleep(BATCH_MS, signal);
    }
    if (!this.#hasUnknownLaunch) return;
    const before = this.rows.length;
    this.#hasUnknownLaunch = false;
    await this.#loadLive(signal).catch((error) => {
      this.#hasUnknownLaunch = true;
      throw error;
    });
    this.#added += this.rows.length - before;
  }

  /** Start afresh if listing is less work than catching up, or the database is another one. */
  async #begin(signal) {
    const page = await this.#list({ limit: 100 }, signal);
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
    const page = await this.#list({ limit, cursor: this.#cursor }, signal);
    this.#add(page);
    this.#cursor = page.next;
    this.#listed += page.items.length;
  }

  async #loadLive(signal) {
    for (let cursor = this.#cursor; cursor;) {
      const page = await this.#list({ limit: 1000, cursor, state: "starting,running" }, signal);
      this.#add(page);
      cursor = page.next;
    }
  }

  /** An event lacks a job's labels and number, so new jobs are listed, which also filters them. */
  async #loadNewer(signal) {
    const [newest, pages] = [this.rows[0]?.number ?? 0, []];
    do {
      const cursor = pages.at(-1)?.next ?? "";
      pages.push(await this.#list({ limit: cursor ? 1000 : 100, cursor }, signal));
    } while (pages.at(-1).next && pages.at(-1).items.at(-1).number > newest);
    // All at once, or an outage between two pages would leave a gap.
    for (const page of pages) this.#add(page);
  }

  async #apply(batch, signal) {
    const unknown = () => batch.filter((it) => !this.#byId.has(it.jobId) && this.#mayMatch(it));
    const before = this.rows.length;
    if (unknown().some((event) => !event.attempt)) await this.#loadNewer(signal);
    // Those still unknown don't match, or are older than the window and matter once they run.
    const isLive = ({ state }) => state === "starting" || state === "running";
    this.#hasUnknownLaunch ||= this.#cursor !== null && unknown().some(isLive);
    this.#added += this.rows.length - before;
    for (const event of batch) {
      const row = this.#byId.get(event.jobId);
      if (row && row.asOf < event.id) {
        Object.assign(row, progressOf(row, event, event.id));
        row.finishedAt = isFinal(event.state) ? event.time : null;
      }
    }
    this.#lastEvent = batch.at(-1).id;
  }

  /** Spares a request for an event that says enough to rule its job out. */
  #mayMatch(event) {
    const differs = (name) => this.filter[name] && event[name] && this.filter[name] !== event[name];
    return !differs("queue") && !differs("user");
  }

  #list(query, signal) {
    return listJobs({ ...this.filter, ...query }, signal);
  }

  #add({ items, asOf }) {
    for (const job of items) {
      // An event may have overtaken the page.
      if (!(this.#byId.get(job.id)?.asOf > asOf)) this.#byId.set(job.id, toRow(job, asOf));
    }
    this.rows = [...this.#byId.values()].sort((a, b) => b.number - a.number);
  }
}

const isQueued = ({ state }) => state === "queued";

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
  const { id, number, name, user, queue, submittedAt, finishedAt } = job;
  const [labels, args] = [pairsOf(job.labels), commandLine(job.args)];
  const row = { id, number, name, user, queue, labels, args, submittedAt, finishedAt };
  const attempt = job.attempts.at(-1)?.number;
  return Object.assign(row, progressOf(row, { ...job, attempt }, asOf));
}

/** The part of a row that an event changes. */
function progressOf({ id, name, user, queue, labels, args }, news, asOf) {
  const { state, attempt, reason, cluster } = news;
  const why = headline(reason?.message ?? "").slice(0, 300);
  const executors = news.executors && {
    running: news.executors.running,
    wanted: news.executors.wanted,
  };
  const words = [id, name, user, queue, cluster, ...labels, args, reason?.code, why];
  return { state, attempt, cluster, why, executors, text: words.join(" ").toLowerCase(), asOf };
}
