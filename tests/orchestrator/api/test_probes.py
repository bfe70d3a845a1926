from tests.orchestrator.api.requests import answer


async def test_health(http):
    assert [(await answer(http.get(path)))[0] for path in ("/healthz", "/readyz")] == [200, 200]
