// Confirms an action, sends it, and shows its error. An error goes when its dialog does.

import { Problem } from "./api.js";
import { refusalOfAll } from "./cluster-reports.js";
import { h, patch } from "./dom.js";
import { problemCards } from "./parts.js";

export class ActionDialog {
  #parent;
  #signal;
  #fail;
  #shown = null;

  /** It only ever rejects, with what the view can't show: a lost token, or a bug. */
  failure = new Promise((_, reject) => (this.#fail = reject));

  constructor(parent, signal) {
    [this.#parent, this.#signal] = [parent, signal];
    this.failure.catch(() => {}); // A view may await it only later.
  }

  /**
   * Show `content` under `title`, and call `submit` with the form's controls once it is confirmed.
   *
   * `isPossible` says whether the action still makes sense. `prepare`, if given, loads what the
   * user must see before they can confirm, and returns whether there is anything to confirm.
   */
  open({ title, content, confirm, dismiss = "Close", tone = "primary", ...steps }) {
    const { isPossible, prepare, submit } = steps;
    const closed = new AbortController();
    const errors = h("div", { class: "stack errors", role: "alert" });
    const no = h("button", { type: "button" }, dismiss);
    const yes = h("button", { class: tone, hidden: Boolean(prepare) }, confirm);
    const form = h(
      "form",
      { class: "stack" },
      h("h2", { id: "question" }, title),
      h("div", { id: "consequence", class: "stack" }, content),
      errors,
      h("div", { class: "actions" }, no, yes),
    );
    const names = { "aria-labelledby": "question", "aria-describedby": "consequence" };
    const dialog = h("dialog", names, form);

    const showError = (error) => {
      if (this.#signal.aborted || error.name === "AbortError") return;
      if (!(error instanceof Problem) || error.status === 401) return this.#fail(error);
      // The user may have closed the dialog while the request was under way, and must still know.
      if (!dialog.open && isPossible()) this.#show(dialog, isPossible);
      patch(errors, error.clusters.length ? refusalOfAll(error.clusters) : problemCards(error));
    };

    no.addEventListener("click", () => dialog.close());
    dialog.addEventListener("close", () => closed.abort());
    form.addEventListener("input", () => patch(errors));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (yes.hidden || yes.ariaDisabled) return;
      yes.ariaDisabled = true;
      patch(errors);
      submit(form.elements)
        .then(() => dialog.close(), showError)
        .finally(() => (yes.ariaDisabled = null));
    });
    this.#show(dialog, isPossible);
    prepare?.(AbortSignal.any([this.#signal, closed.signal])).then(
      (isReady) => (yes.hidden = !isReady),
      showError,
    );
  }

  /** A view calls this as it draws, so that no dialog outlives its cause. */
  closeIfImpossible() {
    if (this.#shown?.dialog.open && !this.#shown.isPossible()) this.#shown.dialog.close();
  }

  #show(dialog, isPossible) {
    this.#shown?.dialog.close();
    this.#shown?.dialog.remove();
    this.#shown = { dialog, isPossible };
    this.#parent.append(dialog);
    dialog.showModal();
  }
}

/** A control with its label, and a hint that a screen reader reads with it. */
export function field(label, control, hint) {
  control.id = `field-${control.name}`;
  control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    control,
    h("p", { id: `${control.id}-hint`, class: "why" }, hint),
  );
}
