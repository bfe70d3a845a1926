from html.parser import HTMLParser

from playwright.async_api import expect

from orchestrator.workloads import to_html
from simulator.replay import NodeLoss
from tests.simulator.workloads import blueprint, nodes, run, submission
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
