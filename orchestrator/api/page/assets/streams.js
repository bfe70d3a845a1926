// Follows streams through outages. They are read with fetch, since EventSource can't send a token.

import { Problem, isRefusal, json, overNetwork, request, unreachable } from "./api.js";

const LONGEST_WAIT_MS = 5000;
const SILENCE_MS = 45_000; // Three of the server's heartbeats.
const OVERDUE_MS = 8000;
const GLANCE_MS = 250;

let outage = null;
const overdue = new Set(); // The requests that have gone unanswered for too long.

/**
 * Run `work` until it returns, starting it again after each outage.
 *
 * A browser gives all tabs six connections to a server, so a hidden tab lets go of its own.
 */
export async function persist(signal, work) {
  for (let wait = 250; ; wait = Math.min(wait * 2, LONGEST_WAIT_MS)) {
    while (document.hidden) await until(onVisibilityChange, signal);
    signal.throwIfAborted();
    const turn = new AbortController();
    document.addEventListener("visibilitychange", () => turn.abort(), { signal: turn.signal });
    try {
      const result = await work(AbortSignal.any([signal, turn.signal]));
      showOutage(null);
      return result;
    } catch (error) {
      signal.throwIfAborted();
      if (turn.signal.aborted) continue;
      if (!(error instanceof Problem && error.mayPass)) throw error;
      showOutage(error);
    } finally {
      turn.abort();
    }
    await sleep(wait, signal);
  }
}

/** Await `work`, which asks the server. Say so if it hangs, and in the end give up on it. */
export async function watched(signal, work) {
  const silence = new AbortController();
  const timers = [
    setTimeout(() => overdue.add(silence) && drawBanner(), OVERDUE_MS),
    setTimeout(() => silence.abort(unreachable()), SILENCE_MS),
  ];
  try {
    return await work(AbortSignal.any([signal, silence.signal]));
  } finally {
    timers.forEach(clearTimeout);
    overdue.delete(silence);
    drawBanner();
  }
}

export function getJson(path, signal) {
  return watched(signal, (either) => json(path, { signal: either }));
}

/** Ask through outages. What Berth refuses is returned as a Problem, and not thrown. */
export function getOrRefusal(path, signal) {
  return persist(signal, (turn) =>
    getJson(path, turn).catch((error) => {
      const isProxysOutage = error.code === "bad_answer" && error.mayPass;
      if (!isRefusal(error) || isProxysOutage) throw error;
      return error;
    }),
  );
}

/**
 * Give `show` the answer or the refusal at `path`. Ask again after the milliseconds that it
 * returns, or once `occasion` gives another value. While that is null, `show` gets null instead.
 */
export async function keepFresh(path, { occasion, show, signal }) {
  while (true) {
    const asked = occasion();
    const answer = asked === null ? null : await getOrRefusal(path, signal);
    // By the time of day, since a timer stands still while the device sleeps.
    const due = Date.now() + show(answer);
    while (occasion() === asked && Date.now() < due) await sleep(GLANCE_MS, signal);
  }
}

export function showOutage(problem) {
  outage = problem;
  drawBanner();
}

function drawBanner() {
  const problem = outage ?? (overdue.size ? unreachable() : null);
  const text = problem ? `${problem.message} What you see may be out of date. Trying again…` : "";
  const banner = document.getElementById("outage");
  if (banner.textContent !== text) banner.textContent = text;
}

export function sleep(ms, signal) {
  return until((done) => setTimeout(done, ms), signal);
}

export const whenAborted = (signal) => until(() => {}, signal).catch(() => {});

/** Yield a response's bytes as they come. */
export async function* chunks(response) {
  showOutage(null);
  const reader = response.body.getReader();
  for (let piece; !(piece = await overNetwork(reader.read())).done;) yield piece.value;
}

/** Yield the events that follow the id `after`, in batches. */
export async function* events(path, after, signal) {
  const silence = new AbortController();
  const response = await request(path, {
    headers: { "Last-Event-ID": after },
    signal: AbortSignal.any([signal, silence.signal]),
  });
  const watch = () => setTimeout(() => silence.abort(unreachable()), SILENCE_MS);
  const decoder = new TextDecoder();
  let [timer, rest] = [watch(), ""];
  try {
    for await (const bytes of chunks(response)) {
      clearTimeout(timer);
      const lines = (rest + decoder.decode(bytes, { stream: true })).split("\n");
      rest = lines.pop();
      const data = lines.filter((line) => line.startsWith("data:"));
      if (data.length) yield data.map((line) => JSON.parse(line.slice("data:".length)));
      timer = watch();
    }
  } finally {
    clearTimeout(timer);
  }
}

/** The server has no event of the id that a stream resumed from, as after a restore. */
export const isUnknownEvent = (error) => error instanceof Problem && error.code === "unknown_event";

function onVisibilityChange(listener) {
  document.addEventListener("visibilitychange", listener, { once: true });
}

/** Wait until `start` calls back, or throw if the signal comes first. */
function until(start, signal) {
  const waiting = new AbortController();
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason), { signal: waiting.signal });
    start(resolve);
  }).finally(() => waiting.abort());
}
