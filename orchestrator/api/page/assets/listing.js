// A filtered list, shown a page at a time, so that the document is small however long the list is.
// The filters and the page live in the address, so any view of a list can be linked to.

import { announce, h, patch } from "./dom.js";
import { counted, number } from "./format.js";

const MOST_OPTIONS = 200;

export class Listing {
  /** `draw` is called whenever the user changes the filters or the page. */
  constructor(find, { query, noun, pageSize = 50, draw }) {
    Object.assign(this, { query, noun, pageSize, form: find("#filters"), box: find("#listing") });
    for (const [name, value] of query) {
      const control = this.form.elements[name];
      if (control?.value !== undefined) control.value = value;
    }
    this.draw = draw;
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", ({ target }) => this.choose(target.name, target.value));
    this.box.addEventListener("click", ({ target }) => {
      if (!target.dataset.page || target.ariaDisabled === "true") return;
      this.choose("page", target.dataset.page);
      if (this.box.getBoundingClientRect().top < 0) this.box.scrollIntoView();
    });
  }

  choose(name, value) {
    const { query } = this;
    query.delete("page");
    value ? query.set(name, value) : query.delete(name);
    const path = location.hash.split("?")[0] || "#/jobs";
    history.replaceState(null, "", query.size ? `${path}?${query}` : path);
    this.draw();
    announce(this.summary);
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
    const known = [...new Set(values)].filter(Boolean).slice(0, MOST_OPTIONS);
    const options = [...new Set(["", chosen, ...known])].sort();
    const select = this.form.elements[name];
    patch(
      select,
      options.map((value) => h("option", { value, "data-key": value }, value || anyLabel)),
    );
    if (select.value !== chosen) select.value = chosen;
    select.hidden = options.length === 1;
  }

  show(items, drawTable, whenEmpty) {
    this.summary = counted(items.length, this.noun);
    if (!items.length) return patch(this.box, whenEmpty);
    const last = Math.ceil(items.length / this.pageSize);
    const page = Math.min(Math.max(1, parseInt(this.filter("page")) || 1), last);
    const start = (page - 1) * this.pageSize;
    const shown = items.slice(start, start + this.pageSize);
    if (last > 1)
      this.summary = `${number(start + 1)}–${number(start + shown.length)} of ${this.summary}`;
    // A button that is really disabled would drop the focus that it has.
    const turn = (label, to) =>
      h(
        "button",
        { type: "button", "data-page": to, "aria-disabled": String(to < 1 || to > last) },
        label,
      );
    patch(
      this.box,
      drawTable(shown),
      h(
        "footer",
        {},
        h("span", { class: "faint" }, this.summary),
        last > 1 &&
          h("nav", { "aria-label": "Pages" }, turn("Previous", page - 1), turn("Next", page + 1)),
      ),
    );
  }
}
