// The names of the config's `clusters`. With none, no view speaks of clusters.

import { json } from "./api.js";

const PATIENCE_MS = 20_000;
const changes = new EventTarget();

/** In the config's order. It is empty until the server has answered. */
export let clusterNames = [];

/** If this fails, the old names stay, with no banner: what the view shows is still up to date. */
export async function refreshClusterNames(signal) {
  const either = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const answer = await json("v1/clusters", { signal: either }).catch(() => null);
  if (answer) noteClusters(answer.items);
}

/** Take the names from the items of `/v1/clusters`, which lists `default` for a config with none. */
export function noteClusters(items) {
  const listed = items.map(({ name }) => name);
  const names = listed.join() === "default" ? [] : listed;
  if (names.join() === clusterNames.join()) return;
  clusterNames = names;
  changes.dispatchEvent(new Event("change"));
}

export function onClusterNamesChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}
