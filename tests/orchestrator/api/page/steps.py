"""What several tests of the page look for and do."""

MARKUP = '<img src=x onerror="alert(1)">'

# The text that falls short of WCAG's 4.5 to 1. A canvas blends whatever lies behind it.
FAINT_TEXT = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const luminance = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((it) => (it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (it) =>
    it ? [...behind(it.parentElement), getComputedStyle(it).backgroundColor] : [];
  return [...document.querySelectorAll("body *")]
    .filter((it) => [...it.childNodes].some((child) => child.data?.trim()) && it.checkVisibility())
    .filter((it) => {
      const ratio = luminance(behind(it)) / luminance([getComputedStyle(it).color]);
      return Math.max(ratio, 1 / ratio) < 4.5;
    })
    .map((it) => it.textContent);
}"""


def names(page):
    return page.locator("tbody a")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fact(page, name):
    return page.locator(f"#summary [data-key='{name}'] dd")


async def enter(page, label, text):
    field = page.locator("#filters .fields").get_by_label(label)
    await field.fill(text)
    await field.press("Enter")


async def show_tab(page, is_shown):
    """Headless Chromium never hides a tab, so this stands in for that."""
    await page.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", {value, configurable: true});
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        not is_shown,
    )


def write_job(tmp_path, text):
    """Write `job.py` in a folder of its own. Return that, and the file that `wait()` waits for."""
    go_on, folder = tmp_path / "go-on", tmp_path / "code"
    folder.mkdir()
    wait = f"def wait():\n    while not os.path.exists({str(go_on)!r}): time.sleep(0.05)\n"
    (folder / "job.py").write_text(f"import os, time\n{wait}{text}")
    return folder, go_on
