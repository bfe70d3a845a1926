"""The cases in tests/data/cases, whose README gives their format."""

import yaml

from tests.support.shared import ROOT

_FOLDER = ROOT / "tests" / "data" / "cases"
CASES = sorted(path.parent for path in _FOLDER.glob("*/job.yaml"))
FILE_CASES = sorted(path.parent for path in _FOLDER.glob("files/*/job.yaml"))
_VERDICTS = {"unschedulable": ("wait", "never"), "refused": ("wait", "never")}


def expectation(case):
    return yaml.safe_load((case / "expect.yaml").read_text())


def assert_report_is_expected(report, expected):
    """Compare a report's JSON with a case's outcome, and its remedies with the case's words."""
    outcome = expected["outcome"]
    assert report["verdict"] in _VERDICTS.get(outcome, (outcome,))
    remedies = " ".join(reason["remedy"] for reason in report["reasons"])
    assert unmentioned(expected.get("remedy", []), remedies) == []
    assert unmentioned(expected.get("avoids", []), remedies) == expected.get("avoids", [])


def unmentioned(words, text):
    return [word for word in words if word.lower() not in text.lower()]
