// Output in a box, as a terminal would leave it. Only its end is kept, however long it grows.

import { openEscape, withoutEscapes } from "./format.js";

export const MOST_CHARACTERS = 250_000;
const DRAW_MS = 100;

export class LogText {
  isCut = false;
  #shown = new Text();
  #decoder = new TextDecoder();
  #pending = "";
  #openLine = ""; // What is shown of the last line, which a carriage return may yet redraw.
  #timer = null;

  /** It replaces what `box` holds. `onDraw` is called after each change. */
  constructor(box, onDraw) {
    Object.assign(this, { box, onDraw });
    box.replaceChildren(this.#shown);
  }

  get isEmpty() {
    return this.#shown.length === 0;
  }

  add(bytes) {
    const text = this.#decoder.decode(bytes, { stream: true });
    this.#pending = (this.#pending + text).slice(-2 * MOST_CHARACTERS);
    this.#timer ??= setTimeout(() => this.draw(), DRAW_MS);
  }

  markGap() {
    this.#pending += "[Earlier output is left out.]\n";
    this.isCut = true;
  }

  draw() {
    const [box, shown] = [this.box, this.#shown];
    this.#timer = null;
    if (shown.parentNode !== box) return; // Other output has taken its place.
    const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
    const held = openEscape(this.#pending); // The rest of it comes with the next bytes.
    const whole = this.#pending.slice(0, this.#pending.length - held.length);
    const lines = (this.#openLine + withoutEscapes(whole)).split("\n").map(lastState);
    const replaced = Math.min(this.#openLine.length, shown.length);
    shown.replaceData(shown.length - replaced, replaced, lines.join("\n"));
    this.#openLine = lines.at(-1).slice(-MOST_CHARACTERS);
    this.#pending = held;
    const excess = shown.length - MOST_CHARACTERS;
    if (excess > 0) {
      const restOfLine = shown.substringData(excess, 1000).indexOf("\n") + 1;
      shown.deleteData(0, excess + restOfLine);
      this.isCut = true;
    }
    if (wasAtEnd) box.scrollTop = box.scrollHeight;
    this.onDraw();
  }
}

/** A progress bar redraws its line after each carriage return. Keep only its last state. */
function lastState(line) {
  const last = line.split("\r").findLast(Boolean) ?? "";
  return line.endsWith("\r") ? `${last}\r` : last;
}
