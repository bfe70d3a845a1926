import re
from dataclasses import replace
from html.parser import HTMLParser

from playwright.async_api import expect

from orchestrator.workloads import to_html
from simulator.replay import NodeLoss
from simulator.replay.results import Level
from tests.orchestrator.workloads.schedules import entry, replayed
from tests.simulator.workloads import blueprint, nodes, pool, run, submission
from tests.support.browser import browser, in_browser, tab  # noqa: F401

MARKUP = '"><img src=x>$title'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, **dict(attrs)})

    def handle_data(self, data):
        self.text += data

    def titles(self, kind):
        return [it["title"] for it in self.elements if it.get("class") == kind and "title" in it]


def test_users_text_is_escaped_and_nothing_is_fetched():
    jobs = [submission(blueprint(n), name=MARKUP, queue=f"{MARKUP}{n}") for n in (1, 9)]
    shown = Page(to_html(run(nodes(4), jobs), MARKUP, "gang"))
    assert f"1 refused (never): {MARKUP}" in shown.text
    links = [it[key] for it in shown.elements for key in ("src", "href") if key in it]
    assert links == ["data:,"]


def test_bars_have_tooltips_for_jobs_and_nodes():
    shown = Page(to_html(run(nodes(4, 4), [submission()], [NodeLoss(50, "n0")]), "load", "gang"))
    assert shown.titles("running") == ["15s: running", "1m 7s: running"]
    assert shown.titles("failed") == ["lost at 50s"]
    assert "about 50% requested" in shown.titles("use")
    assert "The driver's node, n0, was lost." in shown.titles("queued")[0]


def test_a_replay_in_which_no_time_passes_has_a_page():
    shown = Page(to_html(run(nodes(), [submission()]), "load", "gang"))
    assert "1 job: 0 finished, 1 refused" in shown.text


def burst_in_a_long_day():
    """Thirty short jobs at once, of which four fit, between two that are 19 hours apart."""
    burst = [submission(name=f"short-{n}", at=30_000, duration=1) for n in range(30)]
    return run(nodes(8), [submission(), *burst, submission(at=19 * 3600)])


def test_the_peak_is_true_however_short_it_is():
    assert "30peak, at 8h 20m" in Page(to_html(burst_in_a_long_day(), "load", "gang")).text


def test_a_busy_node_keeps_its_short_peak_among_a_bounded_number_of_bars():
    result = run(nodes(10), [submission(duration=10_000)])
    levels = [Level(at, 10_000 if at == 777 else at % 2 * 1000, 0) for at in range(10_000)]
    busy = replace(result, nodes=(replace(result.nodes[0], levels=levels),))
    titles = Page(to_html(busy, "load", "gang")).titles("use")
    assert (titles.count("about 100% requested"), len(titles) < 500) == (1, True)


def test_nodes_that_come_and_go_are_counted_and_are_not_called_lost():
    result = run(nodes(1), [submission(blueprint(2, cpu=4))], pools=[pool(2)])
    first, *added = result.nodes
    added = [replace(it, removed=result.end, is_consolidated=True, price=0.5) for it in added]
    shown = Page(to_html(replace(result, nodes=(first, *added)), "load", "gang"))
    assert "3peak" in shown.text
    assert shown.text.count(", removed at") == shown.text.count("0.5 an hour") == 2
    assert shown.titles("failed") == []
    assert "node-hours, cost" in shown.text


@in_browser
async def test_in_chromium_time_zooms_and_the_keyboard_opens_why_a_job_waited(tab, tmp_path):  # noqa: F811
    (file := tmp_path / "replay.html").write_text(to_html(burst_in_a_long_day(), "load", "gang"))
    shown = await tab.open(file.as_uri())
    view, row = shown.get_by_role("status"), shown.locator("#jobs details", has_text="short-29")
    await expect(view).to_contain_text("0s to 19h")
    await expect(row.get_by_role("listitem")).to_have_count(0)
    await row.locator("summary").press("Enter")
    await expect(row.get_by_role("listitem").first).to_contain_text("8h 20m: queued for")
    await expect(row.get_by_role("listitem").first).to_contain_text("(reserved). The room")

    assert (await row.locator("i.running").bounding_box())["width"] == 1
    await shown.keyboard.press("Tab")
    await shown.keyboard.press("Enter")
    await expect(view).to_contain_text("8h 19m")
    assert (await row.locator("i.running").bounding_box())["width"] > 3
    before = await view.inner_text()
    await shown.get_by_label("Move through time").press("ArrowRight")
    await expect(view).not_to_have_text(before)

    await shown.get_by_role("button", name="Show all").click()
    chart = shown.locator(".chart span")
    width = (await chart.bounding_box())["width"]
    start, stop = ({"x": width * share, "y": 50} for share in (0.5, 0.75))
    await chart.drag_to(chart, source_position=start, target_position=stop)
    await expect(view).to_have_text(re.compile(r"^9h 3\dm.* to 14h 2\dm"))


@in_browser
async def test_in_chromium_the_filter_finds_jobs_in_every_block(tab, tmp_path):  # noqa: F811
    jobs = [submission(name=f"hay-{n}") for n in range(120)]
    jobs.append(submission(blueprint(9), name="Needle", queue="etl"))
    (file := tmp_path / "replay.html").write_text(to_html(run(nodes(4), jobs), "load", "gang"))
    shown = await tab.open(file.as_uri())
    names = shown.locator("#jobs .block .row:not([hidden]) b")
    for wanted, count in {
        "NEEDLE": 1,
        "refused": 1,
        " etl  needle ": 1,
        "hay": 120,
        "": 121,
    }.items():
        await shown.get_by_label("Filter jobs").fill(wanted)
        await expect(names).to_have_count(count)
    await shown.get_by_label("Filter jobs").fill("needle")
    await names.scroll_into_view_if_needed()
    await expect(names).to_contain_text("Needle")
    assert (await shown.locator("#jobs").bounding_box())["height"] < 200  # No gap is left.


def night_page(name):
    zone = {"timeZone": "Asia/Kathmandu"}
    jobs = entry(name, **zone), entry("hourly", "@hourly", "90m", overlap="replace", **zone)
    result, summary = replayed(*jobs, start="2027-01-15T01:13", length="3h")
    return to_html(result, "load", "gang", summary)


def test_a_schedules_name_stays_text_and_its_times_are_times_of_day():
    shown = Page(night_page(MARKUP))
    assert f"{MARKUP}skip1100" in shown.text
    assert "img" not in {it["tag"] for it in shown.elements}
    assert shown.titles("running")[0] == "Jan 15 02:00:15: running"
    assert shown.titles("replaced")[0].startswith("Jan 15 03:00: replaced (overlap)")


@in_browser
async def test_in_chromium_the_axis_has_round_times_of_day_in_the_workloads_zone(tab, tmp_path):  # noqa: F811
    (file := tmp_path / "replay.html").write_text(night_page("etl"))
    shown = await tab.open(file.as_uri())
    await expect(shown.get_by_role("status")).to_contain_text("Jan 15 01:13 to Jan 15 05:3")
    await expect(shown.locator("#jobs .axis")).to_contain_text("Jan 15 02:00")
    await shown.get_by_role("button", name="most jobs waited").click()
    await expect(shown.get_by_role("status")).to_contain_text("Jan 15 01:58")
