// A job's effective config, with the layer that each value came from.

import { jobPath } from "./api.js";
import { h, mount, patch } from "./dom.js";
import { Listing } from "./listing.js";
import { emptyState, reasonCard, table } from "./parts.js";
import { getJson, persist } from "./streams.js";

const COLUMNS = [
  ["Setting", "setting"],
  ["Value", "value"],
  ["From", "source-column"],
];
const SOURCE_TONES = { job: "busy", sizing: "warn", berth: "plain", spark: "plain" };
const DRIFT = {
  code: "config_changed",
  message:
    "The server's config has changed since this job was launched, and its pods had other settings.",
};

function provenance({ attempt, stored }) {
  if (stored) return `Attempt ${attempt} was launched with these values.`;
  return attempt
    ? `No plan was stored for attempt ${attempt}, so these values come from today's config.`
    : "These values come from today's config. The job has not been launched with them.";
}

export async function showConfig(panel, { id, query, signal }) {
  const config = await persist(signal, (turn) => getJson(`${jobPath(id)}/config`, turn));
  const values = config.values.map(({ path, value, source }, key) => {
    const spelt = typeof value === "string" ? value : JSON.stringify(value);
    return { key, path, spelt, source, text: `${path} ${spelt}`.toLowerCase() };
  });
  const find = mount(panel, "config-panel");
  const listing = new Listing(find, { query, noun: "value", pageSize: 100, draw });

  function draw() {
    const source = listing.filter("source");
    listing.offer(
      "source",
      "All sources",
      values.map((each) => each.source),
    );
    const found = listing.search(values).filter((each) => !source || each.source === source);
    listing.show(found, valueTable, emptyState("No setting matches"));
  }

  find("#provenance").textContent = provenance(config);
  find("#resized").hidden = !values.some(({ source }) => source === "sizing");
  find("#resized button").addEventListener("click", () => {
    listing.choose({ source: "sizing", q: "" });
  });
  patch(find("#drift"), config.podsDiffer && reasonCard(DRIFT, "warn"));
  draw();
}

function valueTable(values) {
  return table(
    "Each value and its source",
    COLUMNS,
    values.map(({ key, path, spelt, source }) => [
      key,
      h("code", {}, path),
      h("code", {}, spelt),
      h("span", { class: `tag ${SOURCE_TONES[source] ?? "good"}` }, source),
    ]),
  );
}
