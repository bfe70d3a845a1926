// Who is signed in, and what they may do. The server decides: this only says what to offer.

import { getJson, persist, sleep } from "./streams.js";

const REFRESH_MS = 30_000; // A token may expire, and a reload of the config may share a queue.

const changes = new EventTarget();

/** As `/v1/whoami` gives it. Until that answers it is null, and nothing is offered. */
export let caller = null;

/** `alsoRead` is awaited after each answer, so that it never repeats a wrong token. */
export async function followCaller(signal, alsoRead) {
  while (true) {
    caller = await persist(signal, (turn) => getJson("v1/whoami", turn));
    changes.dispatchEvent(new Event("change"));
    await alsoRead();
    await sleep(REFRESH_MS, signal);
  }
}

export function onCallerChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

export const isAdmin = () => caller?.role === "admin";

export const maySubmit = () => isAdmin() || caller?.role === "submitter";

/** Whether the caller may read the job's log and config. */
export function mayRead({ user, queue }) {
  if (!caller) return false;
  return isAdmin() || caller.user === user || caller.sharedQueues.includes(queue);
}

/** Whether the caller may stop, run or change a job or a schedule. */
export const maySteer = (job) => maySubmit() && mayRead(job);
