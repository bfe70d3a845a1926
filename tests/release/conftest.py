import pytest

from tests.orchestrator.conftest import own_environment, postgres  # noqa: F401
from tests.release.releases import RELEASES


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder of what was recorded from one release."""
    return request.param
