from html.parser import HTMLParser

from orchestrator.replay import page
from simulator.replay import NodeLoss
from tests.simulator.workloads import blueprint, nodes, run, submission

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


def test_users_text_stays_text_and_nothing_is_fetched():
    jobs = [submission(blueprint(n), name=MARKUP, queue=f"{MARKUP}{n}") for n in (1, 9)]
    shown = Page(page(run(nodes(4), jobs), MARKUP, "gang"))
    assert f"1 refused (never): {MARKUP}" in shown.text
    links = [it[key] for it in shown.elements for key in ("src", "href") if key in it]
    assert links == ["data:,"]


def test_bars_tell_of_jobs_and_nodes():
    shown = Page(page(run(nodes(4, 4), [submission()], [NodeLoss(50, "n0")]), "load", "gang"))
    assert shown.titles("running") == ["15s: running", "1m 7s: running"]
    assert shown.titles("failed") == ["lost at 50s"]
    assert "about 50% requested" in shown.titles("use")
    assert "The driver's node, n0, was lost." in shown.titles("queued")[0]


def test_a_replay_in_which_no_time_passes_has_a_page():
    shown = Page(page(run(nodes(), [submission()]), "load", "gang"))
    assert "1 job: 0 finished, 1 refused" in shown.text
