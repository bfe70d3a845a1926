import pytest

from orchestrator.api.spark_ui.rewriting import RedirectRefused, for_browser
from orchestrator.backends.driver_ui import UiResponse


def redirect(target, location):
    answer = for_browser(UiResponse(302, {"location": location}, b""), target, "/ui/t")
    return answer.headers["location"]


@pytest.mark.parametrize(
    ("target", "location", "expected"),
    [
        ("/", "/jobs/", "/ui/t/jobs/"),
        ("/", "/team/etl/jobs/", "/ui/t/jobs/"),
        ("/", "https://ui.test/team/etl/jobs/", "/ui/t/jobs/"),
        ("/jobs/job?id=3", "/team/etl/jobs/job/", "/ui/t/jobs/job/?id=3"),
        ("/old", "/new/?a=b", "/ui/t/new/?a=b"),
        ("/old", "/ui/t/new/", "/ui/t/new/"),
    ],
)
def test_a_redirect_gets_the_prefix_in_place_of_any_other(target, location, expected):
    assert redirect(target, location) == expected


@pytest.mark.parametrize(
    "location", ["https://a.test/", "//a.test/", "/\\a.test", "/../u/", "/%2e%2e/u/", "u/", ""]
)
def test_a_redirect_out_of_the_ui_is_refused(location):
    with pytest.raises(RedirectRefused):
        redirect("/jobs/", location)


def test_links_under_a_job_s_own_base_move_to_the_prefix():
    page = """<script>setUIRoot('{0}')</script><a href="{0}/jobs/" onclick="go(&#39;{0}/x&#39;)">
        <a href="/etl-docs/"><td>/etl/data</td>"""
    answer = UiResponse(200, {"content-type": "text/html"}, page.format("/etl").encode())
    assert for_browser(answer, "/jobs/", "/ui/t").body.decode() == page.format("/ui/t")


def test_only_static_files_are_cached_and_an_odd_header_is_dropped():
    answer = UiResponse(200, {"content-disposition": "\udcff", "cache-control": "public"}, b"")
    assert for_browser(answer, "/jobs/", "/ui/t").headers == {}
    assert for_browser(answer, "/static/webui.js", "/ui/t").headers == {
        "cache-control": "private, max-age=3600"
    }
