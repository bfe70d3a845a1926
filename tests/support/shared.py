"""The optional `shared` folder beside the checkout, which holds other people's files."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
UPSTREAM = ROOT.parent / "shared" / "upstream"

needs_upstream = pytest.mark.skipif(
    not UPSTREAM.is_dir(), reason="needs the operator's CRD and examples in ../shared/upstream"
)
