"""Where the recorded releases are."""

from tests.support.shared import ROOT

RELEASES_FOLDER = ROOT / "tests/data/releases"
RELEASES = sorted(RELEASES_FOLDER.glob("*/"))
