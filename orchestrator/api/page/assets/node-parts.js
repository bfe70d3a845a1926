// How a node's taints and use are drawn, in the list of nodes and in a check's answer.

import { h } from "./dom.js";
import { number } from "./format.js";
import { gauge } from "./parts.js";

export const spellTaint = ({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`;

/** Kubernetes gives a device's resource a vendor's prefix, as in `nvidia.com/gpu`. */
export function devicesOf({ allocatable }) {
  return Object.keys(allocatable).filter((name) => name.includes("/") && allocatable[name] > 0);
}

export function useOf(node, resource, label) {
  return gauge(resource, node.requested[resource] ?? 0, node.allocatable[resource] ?? 0, label);
}

export function taintsOf({ taints, cordoned }) {
  const toneOf = ({ key }) => (key.startsWith("node.kubernetes.io/") ? "warn" : "plain");
  return h(
    "span",
    { class: "tags" },
    cordoned && h("span", { class: "tag warn" }, "cordoned"),
    taints.map((taint) =>
      h("span", { class: `tag ${toneOf(taint)}` }, breakable(spellTaint(taint))),
    ),
  );
}

/** Draw the first `most` texts as tags. A click shows the rest. */
export function tagsOf(texts, most) {
  const tag = (text) => h("span", { class: "tag busy" }, breakable(text));
  const rest = texts.slice(most);
  return [
    h("span", { class: "tags" }, texts.slice(0, most).map(tag)),
    rest.length > 0 &&
      h(
        "details",
        {},
        h("summary", { class: "why" }, `${number(rest.length)} more`),
        h("pre", { class: "labels" }, rest.join("\n")),
      ),
  ];
}

const breakable = (text) => text.split(/(?<=[/=:,])/).map((piece) => [piece, h("wbr")]);
