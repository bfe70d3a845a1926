// A list that the server pages. Only the page in view is loaded, and it is read again and again.
// Its cursor lives in the address, so any page can be linked to.

import { Problem } from "./api.js";
import { announce, h, patch } from "./dom.js";
import { counted } from "./format.js";
import { onPageTurn, pageButton, pageFooter } from "./listing.js";
import { emptyState, problemCards } from "./parts.js";
import { Poller } from "./poller.js";

// The API's cursors lead only forwards. This outlives a view, so that it serves after Back too.
const earlierCursors = new Map();

export class CursorListing {
  #poller = new Poller();
  #page = null;
  #isTurning = false;

  /** `drawItems` gives what the box shows for a page's items, of which there may be none. */
  constructor(box, { path, query, noun, pageSize, drawItems }) {
    Object.assign(this, { box, path, noun, pageSize, drawItems });
    this.cursor = query.get("cursor") ?? "";
    onPageTurn(box, (cursor) => {
      if (cursor === this.#page.next) earlierCursors.set(this.#keyOf(cursor), this.#page.cursor);
      this.turnTo(cursor);
    });
    box.ariaBusy = true;
    patch(box, emptyState(`Loading ${noun}s…`));
  }

  /** Show the page after this cursor. An empty one is that of the first page. */
  turnTo(cursor) {
    const [address] = location.hash.split("?");
    const search = cursor && `?${new URLSearchParams({ cursor })}`;
    history.replaceState(null, "", address + search);
    this.cursor = cursor;
    this.box.ariaBusy = this.#isTurning = true;
    this.refresh();
  }

  refresh() {
    this.#poller.refresh();
  }

  follow(signal) {
    const path = () => {
      const { cursor, pageSize: limit } = this;
      return `${this.path}?${new URLSearchParams(cursor ? { limit, cursor } : { limit })}`;
    };
    return this.#poller.follow(path, (answer) => this.#show(answer), signal);
  }

  #show(answer) {
    const { cursor } = this;
    const { items = [], next = null } = answer;
    const isPaged = Boolean(cursor || next);
    const summary = `${counted(items.length, this.noun)}${isPaged ? " on this page" : ""}`;
    const buttons = isPaged && [
      pageButton("First", "", Boolean(cursor)),
      this.#previousButton(),
      pageButton("Next", next, Boolean(next)),
    ];
    this.#page = { cursor, next };
    patch(
      this.box,
      answer instanceof Problem
        ? h("div", { class: "refusal", role: "alert" }, problemCards(answer))
        : this.drawItems(items),
      (isPaged || items.length > 0) && pageFooter(summary, buttons),
    );
    if (this.#isTurning) announce(summary);
    this.box.ariaBusy = this.#isTurning = false;
  }

  #previousButton() {
    const earlier = earlierCursors.get(this.#keyOf(this.cursor));
    return pageButton("Previous", earlier, earlier !== undefined);
  }

  #keyOf(cursor) {
    return `${this.path}?${cursor}`;
  }
}
