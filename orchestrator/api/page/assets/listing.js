// A filtered list, shown a page at a time, so that the document is small however long the list is.
// The filters and the page live in the address, so any view of a list can be linked to.

import { announce, h, patch } from "./dom.js";
import { counted, number } from "./format.js";

const MOST_OPTIONS = 200;

const optionsOf = (values) => [...new Set(values)].filter(Boolean).slice(0, MOST_OPTIONS);

export class Listing {
  /** The items on the present page. */
  shown = [];
  /** While it is set, the count is not final, and is not announced. */
  isLoading = false;

  /** `draw` is called whenever the user changes the filters or the page. */
  constructor(find, { query, noun, pageSize = 50, draw }) {
    Object.assign(this, { query, noun, pageSize, form: find("#filters"), box: find("#listing") });
    for (const [name, value] of query) this.#fill(name, value);
    this.draw = draw;
    this.form.addEventListener("submit", (event) => event.preventDefault());
    // A control whose text means nothing until it is whole waits for Enter, with `data-on`.
    for (const type of ["input", "change"]) {
      this.form.addEventListener(type, ({ target }) => {
        if (type === (target.dataset.on ?? "input")) this.choose({ [target.name]: target.value });
      });
    }
    onPageTurn(this.box, (page) => this.choose({ page }));
  }

  /** Set these filters. An empty value removes one. */
  choose(values) {
    const { query } = this;
    query.delete("page");
    for (const [name, value] of Object.entries(values)) {
      value ? query.set(name, value) : query.delete(name);
      this.#fill(name, value);
    }
    const path = location.hash.split("?")[0] || "#/jobs";
    history.replaceState(null, "", query.size ? `${path}?${query}` : path);
    this.draw();
    if (!this.isLoading) announce(this.summary);
  }

  #fill(name, value) {
    const control = this.form.elements.namedItem(name);
    if (control && control.value !== value) control.value = value;
  }

  filter(name) {
    return this.query.get(name) ?? "";
  }

  /** Keep the items that match every word of the search: by default, in their lower-case `text`. */
  search(items, matches = ({ text }, word) => text.includes(word)) {
    const words = this.filter("q").toLowerCase().split(/\s+/).filter(Boolean);
    return items.filter((item) => words.every((word) => matches(item, word)));
  }

  /** Offer these values in a <select>, beside the one that is chosen. */
  offer(name, anyLabel, values) {
    const chosen = this.filter(name);
    const options = [...new Set(["", chosen, ...optionsOf(values)])].sort();
    const select = this.form.elements[name];
    patch(
      select,
      options.map((value) => h("option", { value, "data-key": value }, value || anyLabel)),
    );
    if (select.value !== chosen) select.value = chosen;
    select.hidden = options.length === 1;
  }

  /** Suggest these values in an <input> that has a list. */
  suggest(name, values) {
    const options = optionsOf(values).sort();
    patch(
      this.form.elements[name].list,
      options.map((value) => h("option", { value })),
    );
  }

  show(items, drawTable, whenEmpty) {
    this.summary = counted(items.length, this.noun);
    this.box.ariaBusy = this.isLoading;
    this.shown = [];
    if (!items.length) return patch(this.box, whenEmpty);
    const last = Math.ceil(items.length / this.pageSize);
    const page = Math.min(Math.max(1, parseInt(this.filter("page")) || 1), last);
    const start = (page - 1) * this.pageSize;
    const shown = (this.shown = items.slice(start, start + this.pageSize));
    if (last > 1)
      this.summary = `${number(start + 1)}–${number(start + shown.length)} of ${this.summary}`;
    const buttons = last > 1 && [
      pageButton("Previous", page - 1, page > 1),
      pageButton("Next", page + 1, page < last),
    ];
    patch(this.box, drawTable(shown), pageFooter(this.summary, buttons));
  }
}

export function pageFooter(summary, buttons) {
  return h(
    "footer",
    {},
    h("span", { class: "faint" }, summary),
    buttons && h("nav", { "aria-label": "Pages" }, buttons),
  );
}

/** It is never really disabled, which would drop the focus that it has. */
export function pageButton(label, page, isEnabled) {
  const attributes = { type: "button", "data-page": page, "aria-disabled": String(!isEnabled) };
  return h("button", attributes, label);
}

/** Call `turn` with the page of each `pageButton` in `box` that is pressed. */
export function onPageTurn(box, turn) {
  box.addEventListener("click", ({ target }) => {
    if (!("page" in target.dataset) || target.ariaDisabled === "true") return;
    turn(target.dataset.page);
    if (box.getBoundingClientRect().top < 0) box.scrollIntoView();
  });
}
