// The driver's output, followed. Only its end is kept, however long it grows.

import { jobPath, overNetwork, request } from "./api.js";
import { h, mount } from "./dom.js";
import { openEscape, withoutEscapes } from "./format.js";
import { chunks, persist } from "./streams.js";

const MOST_CHARACTERS = 250_000;
const DRAW_MS = 100;

export async function showLog(panel, { id, signal }) {
  const find = mount(panel, "log-panel");
  const [box, status, path] = [find("#log"), find("#log-status"), `${jobPath(id)}/logs`];
  const shown = box.appendChild(new Text());
  const decoder = new TextDecoder();
  let [offset, pending, timer, isCut, hasEnded] = [0, "", null, false, false];
  let openLine = ""; // What is shown of the last line, which a carriage return may yet redraw.

  function draw() {
    timer = null;
    const wasAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
    const held = openEscape(pending); // The rest of it comes with the next bytes.
    const text = openLine + withoutEscapes(pending.slice(0, pending.length - held.length));
    const lines = text.split("\n").map(lastState);
    const replaced = Math.min(openLine.length, shown.length);
    shown.replaceData(shown.length - replaced, replaced, lines.join("\n"));
    openLine = lines.at(-1).slice(-MOST_CHARACTERS);
    pending = held;
    const excess = shown.length - MOST_CHARACTERS;
    if (excess > 0) {
      const restOfLine = shown.substringData(excess, 1000).indexOf("\n") + 1;
      shown.deleteData(0, excess + restOfLine);
      isCut = true;
    }
    if (wasAtEnd) box.scrollTop = box.scrollHeight;
    const state = describe(shown.length > 0, hasEnded, isCut);
    if (status.textContent !== state) status.textContent = state;
  }

  async function follow(turn) {
    const query = `follow=true&offset=${offset}&tail=${2 * MOST_CHARACTERS}`;
    const response = await request(`${path}?${query}`, { signal: turn });
    const start = Number(response.headers.get("Berth-Log-Offset"));
    if (start > offset) {
      pending += "[Earlier output is left out.]\n";
      isCut = true;
    }
    offset = start;
    for await (const bytes of chunks(response)) {
      offset += bytes.length;
      pending = (pending + decoder.decode(bytes, { stream: true })).slice(-2 * MOST_CHARACTERS);
      timer ??= setTimeout(draw, DRAW_MS);
    }
  }

  find("#download").addEventListener("click", () => {
    draw(); // In place of the last download's error.
    download(path, `${id}.log`).catch((problem) => (status.textContent = problem.message));
  });
  draw();
  await persist(signal, follow);
  hasEnded = true;
  draw();
}

/** A progress bar redraws its line after each carriage return. Keep only its last state. */
function lastState(line) {
  const last = line.split("\r").findLast(Boolean) ?? "";
  return line.endsWith("\r") ? `${last}\r` : last;
}

function describe(hasOutput, hasEnded, isCut) {
  if (!hasOutput)
    return hasEnded ? "There is no saved output." : "Waiting for the driver's output…";
  const extent = isCut ? " Only the end is shown: download it for the rest." : "";
  return (hasEnded ? "The job has ended." : "Following the driver's output.") + extent;
}

/** A plain link could not carry the token. */
async function download(path, name) {
  const url = URL.createObjectURL(await overNetwork((await request(path)).blob()));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
