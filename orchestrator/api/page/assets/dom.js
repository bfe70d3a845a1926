// Builds and updates elements. Data only ever becomes text or an attribute's value.

const SVG_TAGS = new Set(["svg", "rect"]);

/** Make an element. Attributes and children that are null, undefined or false are left out. */
export function h(tag, attributes = {}, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (isGiven(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/** Fill `parent` from a template, and return a way to find what is in it. */
export function mount(parent, template) {
  parent.replaceChildren(document.getElementById(template).content.cloneNode(true));
  return (selector) => parent.querySelector(selector);
}

/**
 * Give `parent` these children, keeping the nodes that it has where it can, so that focus and
 * selection outlive a live update. Children with a `data-key` are matched by it.
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  reconcile(parent, nodesOf(children));
  if (hadFocus && document.activeElement !== focused) {
    (focused.isConnected ? focused : parent).focus({ preventScroll: true });
  }
}

/** Show or hide a control. One that goes passes its focus to the heading, so that it isn't lost. */
export function offer(control, isOffered) {
  if (!isOffered && control === document.activeElement) {
    document.querySelector("main h1").focus({ preventScroll: true });
  }
  control.hidden = !isOffered;
}

/** Tell a screen reader. Live updates stay silent: only what the user asked for is said. */
export function announce(text) {
  document.getElementById("announcer").textContent = text;
}

function reconcile(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, kindOf);
  const nodes = wanted.map((node) => {
    const twin = spare.get(kindOf(node))?.shift();
    return twin ? update(twin, node) : node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  nodes.forEach((node, index) => {
    const there = parent.childNodes[index] ?? null;
    if (there !== node) parent.insertBefore(node, there);
  });
}

function update(node, model) {
  if (node.isEqualNode(model)) return node;
  if (node instanceof Text) return Object.assign(node, { data: model.data });
  for (const name of node.getAttributeNames()) {
    // Whether a <details> is open is the user's choice.
    if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  reconcile(node, [...model.childNodes]);
  return node;
}

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

const isGiven = (value) => value !== null && value !== undefined && value !== false;

function nodesOf(children) {
  const given = children.flat(Infinity).filter(isGiven);
  return given.map((child) => (child instanceof Node ? child : new Text(child)));
}
