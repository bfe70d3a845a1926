// Calls the API. Paths are relative, so the page also works beneath a proxy's prefix.

import { token } from "./token.js";

/** Whether the server has answered since the page was loaded, so views may hold a user's data. */
export let hasAnswers = false;

/** A problem document. A server that cannot be reached has the status 0. */
export class Problem extends Error {
  constructor({ status, code, message, remedy, errors = [], clusters = [] }) {
    super(message);
    Object.assign(this, { status, code, remedy, errors, clusters });
  }

  get mayPass() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

/** Whether the server has said no to this one request, so that the rest of a view may stay. */
export const isRefusal = (error) => error instanceof Problem && ![0, 401].includes(error.status);

export function unreachable() {
  const remedy = "Check that it is running, and try again.";
  return new Problem({ status: 0, code: "unreachable", message: "Berth does not answer.", remedy });
}

/** Await a step of a request, and turn a failure of the network into a Problem. */
export async function overNetwork(step) {
  try {
    return await step;
  } catch (error) {
    throw error instanceof TypeError ? unreachable() : error;
  }
}

/** Return a successful response, or throw a Problem. */
export async function request(path, { headers, ...options } = {}) {
  const credentials = token && { Authorization: `Bearer ${token}` };
  const response = await overNetwork(
    fetch(path, { ...options, cache: "no-store", headers: { ...credentials, ...headers } }),
  );
  hasAnswers ||= response.ok;
  if (response.ok) return response;
  const ofProxy = {
    code: "bad_answer",
    message: `The server answered with status ${response.status}.`,
    remedy: "Check whatever stands between this browser and Berth.",
  };
  const content = await response.json().catch(() => ({}));
  // Waiting would not make a wrong token right.
  const status = content.code === "too_many_wrong_tokens" ? 401 : response.status;
  throw new Problem({ ...ofProxy, ...content, status });
}

export async function json(path, options) {
  return overNetwork((await request(path, options)).json());
}

/** Ask for a change, and return the answer. `body`, if there is one, is sent as JSON. */
export function send(method, path, { body, headers, signal }) {
  const type = body && { "Content-Type": "application/json" };
  return json(path, {
    method,
    body: JSON.stringify(body),
    headers: { ...type, ...headers },
    signal,
  });
}

export const jobPath = (id) => `v1/jobs/${encodeURIComponent(id)}`;

/** With no cluster, they are those of the first. */
export const nodesPath = (cluster) =>
  `v1/nodes${cluster ? `?${new URLSearchParams({ cluster })}` : ""}`;

export const schedulePath = (name) => `v1/schedules/${encodeURIComponent(name)}`;
