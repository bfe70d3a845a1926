import json

from tests.support.receivers import SECRET_PATH, receiving


async def checks(call, tmp_path, notify, *flags):
    (tmp_path / "berth.yaml").write_text(json.dumps({"backend": "simulated", "notify": notify}))
    result = await call("doctor", "--config", "berth.yaml", "-o", "json", *flags)
    assert SECRET_PATH not in result.out + result.err
    return result.status, [(it["status"], it["message"]) for it in result.objects[1:]]


async def test_a_test_message_is_sent_only_on_request(call, tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "s")
    async with receiving() as good, receiving(404) as bad:
        notify = [{"url": good.url, "secretEnv": "HOOK_SECRET"}, {"url": bad.url}]
        status, _ = await checks(call, tmp_path, notify)
        assert (status, good.requests, bad.requests) == (0, [], [])
        assert await checks(call, tmp_path, notify, "--notify") == (
            1,
            [("ok", "It accepted a test message."), ("failed", "It answered 404.")],
        )
    (request,) = good.requests
    assert (request.kind, "Berth-Signature" in request.headers) == ("test", True)


async def test_a_variable_that_only_the_server_may_have_is_a_warning(call, tmp_path):
    said = "notify[0].urlEnv: $BERTH_UNSET is not set for Berth."
    assert await checks(call, tmp_path, [{"urlEnv": "BERTH_UNSET"}]) == (0, [("warning", said)])
