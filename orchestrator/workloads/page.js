// Zooms the replay's time axis, and filters its jobs. page.py puts this script in the page.

const END = Number(getComputedStyle(document.body).getPropertyValue("--span"));
const SHORTEST = Math.min(END, 10);
const TICK_PIXELS = 90;
const TICKS = [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;
const UNITS = { d: DAY, h: 3600, m: 60, s: 1 };

const all = (selector) => document.querySelectorAll(selector);
const position = document.getElementById("position");
const clock = document.getElementById("schedules")?.dataset; // With it, times are times of day.
let [from, span] = [0, END]; // What is in view, in seconds.

function spell(seconds) {
  let rest = Math.round(seconds);
  const parts = Object.entries(UNITS).map(([unit, size]) => {
    const count = Math.floor(rest / size);
    rest %= size;
    return count ? `${count}${unit}` : null;
  });
  return parts.filter(Boolean).join(" ") || "0s";
}

/** Return a Date whose fields in UTC are what the replay's zone shows at one of its seconds. */
function localTime(seconds) {
  const moment = new Date((Number(clock.start) + Math.round(seconds)) * 1000);
  const text = moment.toLocaleString("sv-SE", { timeZone: clock.zone }); // As 2027-01-16 02:00:00.
  return new Date(`${text.replace(" ", "T")}Z`);
}

function spellMoment(seconds, isTick = false) {
  if (!clock) return spell(seconds);
  const [, day, month, , time] = localTime(seconds).toUTCString().split(" ");
  const date = `${month} ${Number(day)}`;
  if (time.endsWith(":00")) return `${date} ${time.slice(0, 5)}`;
  return isTick ? time : `${date} ${time}`; // A tick has no room for both.
}

/** Return the first tick in view. Ticks fall on round times of day, if there are such times. */
function firstTick(tick) {
  const shift = clock ? localTime(from) / 1000 - Math.round(from) : 0;
  return Math.ceil((from + shift) / tick) * tick - shift;
}

/** Show this many seconds around `middle`, as far as the replay's ends allow. */
function show(middle, seconds) {
  span = Math.min(Math.max(seconds, SHORTEST), END);
  from = Math.min(Math.max(middle - span / 2, 0), END - span);
  const least = (span * TICK_PIXELS) / document.querySelector(".axis span").clientWidth;
  const tick = TICKS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
  document.body.style.cssText = `--from:${from};--span:${span}`;
  for (const { viewBox } of all(".chart svg"))
    Object.assign(viewBox.baseVal, { x: from, width: span });
  for (const axis of all(".axis span")) axis.replaceChildren(...labels(tick));
  drawGrid(tick);

  const text = `${spellMoment(from)} to ${spellMoment(from + span)}`;
  document.querySelector("output").value = position.ariaValueText = text;
  position.max = Math.ceil((END - span) / (span / 10)); // A step is a tenth of the view.
  position.value = Math.ceil(from / (span / 10) - 0.001);
  position.disabled = span === END;
}

function* labels(tick) {
  for (let at = firstTick(tick); at < from + span - tick / 2; at += tick) {
    const textContent = spellMoment(at, true);
    const label = Object.assign(document.createElement("i"), { textContent });
    label.style.setProperty("--at", at);
    yield label;
  }
}

function drawGrid(tick) {
  document.body.style.setProperty("--tick", tick);
  document.body.style.setProperty("--first-tick", firstTick(tick) - from);
}

/** Dragging across a chart zooms to that stretch. */
function zoomOnDrag(chart) {
  const timeAt = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    return from + (span * (clientX - left)) / width;
  };
  const mark = Object.assign(document.createElement("i"), { className: "selection" });
  let start = null;
  chart.addEventListener("pointerdown", (event) => {
    start = timeAt(event);
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    if (start === null) return;
    const now = timeAt(event);
    mark.style.cssText = `--at:${Math.min(start, now)};--for:${Math.abs(now - start)}`;
    chart.append(mark);
  });
  chart.addEventListener("pointerup", (event) => {
    const now = timeAt(event);
    const isDrag = start !== null && Math.abs(now - start) > span / 200;
    if (isDrag) show((start + now) / 2, Math.abs(now - start));
  });
  chart.addEventListener("lostpointercapture", () => {
    start = null;
    mark.remove();
  });
}

function filterJobs(search) {
  const words = search.toLowerCase().split(" ");
  for (const block of all("#jobs .block")) {
    let shown = 0;
    for (const row of block.children) {
      const text = row.querySelector("b").textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
      shown += !row.hidden;
    }
    block.style.setProperty("--rows", shown);
    block.hidden = !shown;
  }
}

document.addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.factor) show(from + span / 2, span * dataset.factor);
  if (!dataset.span) return;
  const [start, stop] = dataset.span.split(" ").map(Number);
  show((start + stop) / 2, Math.max((stop - start) * 1.2, 60));
});
position.addEventListener("input", () => show((position.value * span) / 10 + span / 2, span));
addEventListener("resize", () => show(from + span / 2, span));
document.getElementById("filter").addEventListener("input", (it) => filterJobs(it.target.value));
all(".chart span").forEach(zoomOnDrag);
show(END / 2, END);
