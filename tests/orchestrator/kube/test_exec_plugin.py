"""The plugins here are shell scripts, which the real kubectl runs too."""

import asyncio
import base64
import json
import os
import time
from pathlib import Path

import psutil
import pytest

from orchestrator import InvalidInput, Unavailable
from orchestrator.kube import Kube, credentials, exec_plugin
from tests.support.commands import still_running
from tests.support.kubeconfigs import (
    client_certificate,
    content_of,
    plugin,
    prints,
    refusal_of_both,
    seen_from_berth,
    seen_from_both,
    write,
)
from tests.support.servers import BERTH, eventually
from tests.support.terminals import terminal

SECRET = "hunter2"
HOUR = 3600
COUNTS_RUNS = "echo >> runs; run=$(wc -l < runs)"


@pytest.fixture
def skip_ahead(monkeypatch):
    """Moves both of the clocks that credentials read."""

    class Clocks:
        ahead = 0

        def time(self):
            return time.time() + self.ahead

        def monotonic(self):
            return time.monotonic() + self.ahead

        def skip(self, seconds):
            self.ahead += seconds

    monkeypatch.setattr(credentials, "time", clocks := Clocks())
    return clocks.skip


def config_with(cluster, user):
    return write("config", content_of("dev", cluster.entry, user))


def lines_of(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


async def token_of(kube):
    return (await kube.call("GET", "/who"))["authorization"][0].removeprefix("Bearer ")


@pytest.mark.parametrize("provides", [True, False])
async def test_a_plugin_is_given_what_kubectl_gives_it(dev, monkeypatch, provides):
    monkeypatch.setenv("INHERITED", "a")
    version = "client.authentication.k8s.io/v1beta1"
    script = 'printf "%s\\n" "$KUBERNETES_EXEC_INFO" >> told\n'
    user = plugin(
        script + prints(token="$INHERITED-$OWN-$2-$#", version=version),
        "home/bin/plugin",
        command="./bin/plugin",
        apiVersion=version,
        interactiveMode=None,
        args=["", "c d"],
        env=[{"name": "OWN", "value": "b"}],
        provideClusterInfo=provides,
    )
    extension = {"audience": "x", "tries": 3, "strict": True}
    extensions = [{"name": "client.authentication.k8s.io/exec", "extension": extension}]
    cluster = dev.entry | {"tls-server-name": "127.0.0.1", "extensions": extensions}
    seen = await seen_from_both(write("home/config", content_of("dev", cluster, user)))
    assert seen["authorization"] == ["Bearer a-b-c d-2"]
    by_kubectl, by_berth = map(json.loads, filter(None, lines_of("told")))
    assert by_berth == by_kubectl
    assert ("cluster" in by_berth["spec"]) == provides


async def test_a_plugin_on_the_path_may_give_a_certificate_with_a_token(dev, monkeypatch, tmp_path):
    certificate, key = (base64.b64decode(it).decode() for it in client_certificate("me").values())
    script = prints(token="t", clientCertificateData=certificate, clientKeyData=key)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    seen = await seen_from_both(config_with(dev, plugin(script, "bin/login", command="login")))
    assert (seen["subject"], seen["authorization"]) == ("me", ["Bearer t"])


@pytest.mark.parametrize(
    ("script", "fields", "said"),
    [
        (f"echo {SECRET}; echo {SECRET} >&2; exit 3", {}, "`plugin` failed with exit status 3"),
        (f"echo {SECRET}", {}, "did not print an ExecCredential"),
        (prints(token=[SECRET]), {}, "did not print an ExecCredential"),
        (prints(token=SECRET, version="client.authentication.k8s.io/v1beta1"), {}, "version"),
        (prints(clientKeyData=SECRET), {}, "only one of a certificate and its key"),
        (prints(), {}, "neither a token nor a certificate"),
        (prints(token="t"), {"interactiveMode": "Always"}, "stdin is not a terminal"),
        ("", {"command": "no-such-plugin", "installHint": "Ask\x1b Ops."}, "on PATH. Ask Ops."),
        ("", {"command": "./config"}, "can't be started: Permission denied"),
    ],
)
async def test_a_failure_is_named_without_the_plugins_output(dev, script, fields, said):
    refusal = await refusal_of_both(config_with(dev, plugin(script, args=[SECRET], **fields)))
    assert said in refusal
    assert SECRET not in refusal


async def test_endless_output_is_cut_off(dev):
    with pytest.raises(InvalidInput, match="printed over 1 MiB"):
        await seen_from_berth(config_with(dev, plugin("yes")))


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_a_plugin_that_hangs_is_killed_with_its_children(dev, monkeypatch, is_cancelled):
    started = []

    async def until_it_hangs(event, seconds):
        started.extend(psutil.Process(int(it)) for it in await eventually(lambda: lines_of("pids")))
        if is_cancelled:
            asyncio.current_task().cancel()
        return await real_wait(event, 0.01)

    real_wait = exec_plugin.wait_for
    monkeypatch.setattr(exec_plugin, "wait_for", until_it_hangs)
    file = config_with(dev, plugin('sleep 600 & printf "$$\\n$!\\n" > pids; wait'))
    (error,) = await asyncio.gather(seen_from_berth(file), return_exceptions=True)
    assert isinstance(error, asyncio.CancelledError if is_cancelled else InvalidInput)
    assert is_cancelled or "did not finish in" in error.message
    assert len(started) == 2
    await eventually(lambda: not still_running(started))


@pytest.mark.parametrize("lasts", [HOUR, None])
async def test_a_credential_is_kept_until_it_is_rejected(dev, skip_ahead, lasts):
    user = plugin(f"{COUNTS_RUNS}\n{prints(lasts, token='t$run')}")
    async with Kube.connect(config_with(dev, user)) as kube:
        for _ in range(5):
            skip_ahead(600)
            assert await token_of(kube) == "t1"
        dev.rejected.add("Bearer t1")
        assert set(await asyncio.gather(*(token_of(kube) for _ in range(20)))) == {"t2"}
    assert len(lines_of("runs")) == 2


async def test_a_slow_renewal_holds_up_only_the_calls_after_the_expiry(dev, skip_ahead):
    script = f"""{COUNTS_RUNS}
if [ $run = 1 ]; then {prints(HOUR, token="old")}
else until [ -e go ]; do sleep 0.02; done; {prints(2 * HOUR, token="new")}
fi"""
    async with Kube.connect(config_with(dev, plugin(script))) as kube:
        skip_ahead(HOUR - 50)
        assert await token_of(kube) == "old"
        await eventually(lambda: len(lines_of("runs")) == 2)
        assert await token_of(kube) == "old"
        skip_ahead(60)
        waiting = [asyncio.create_task(token_of(kube)) for _ in range(5)]
        await asyncio.sleep(0)
        waiting.pop().cancel()  # The others' renewal must outlive it.
        write("go", "")
        assert await asyncio.gather(*waiting) == ["new"] * 4
    assert len(lines_of("runs")) == 2


async def test_a_failed_renewal_is_an_outage_that_ends_when_the_plugin_works(dev, skip_ahead):
    script = f"{COUNTS_RUNS}; [ $run = 2 ] && exit 1\n{prints(HOUR, token='t$run')}"
    async with Kube.connect(config_with(dev, plugin(script))) as kube:
        skip_ahead(HOUR)
        with pytest.raises(Unavailable, match=r"Cannot renew .* exit status 1"):
            await kube.create("/who", {}, lambda: None)
        skip_ahead(10)
        assert await token_of(kube) == "t3"


async def test_the_lease_is_checked_after_the_wait_for_a_plugin(dev, skip_ahead):
    user, checks = plugin(f"{COUNTS_RUNS}\n{prints(HOUR, token='t')}"), []
    async with Kube.connect(config_with(dev, user)) as kube:
        skip_ahead(HOUR)
        await kube.create("/who", {}, lambda: checks.append(len(lines_of("runs"))))
    assert checks == [2]


@pytest.mark.asyncio(loop_scope="session")
async def test_a_prompt_reaches_the_terminal_and_the_answer_reaches_the_plugin(plane, pytestconfig):
    asks = 'case $KUBERNETES_EXEC_INFO in *\\"interactive\\":true*) printf "Code: " >&2;; esac'
    user = plugin(f"{asks}; read code\n{prints(token='$code')}", interactiveMode="IfAvailable")
    cluster = json.loads(plane.kubeconfig.read_text())["clusters"][0]["cluster"]
    file = write("config", content_of("real", cluster, user))
    env = {"PYTHONPATH": str(pytestconfig.rootpath)}
    with terminal(*BERTH, "snapshot", "--kubeconfig", file, env=env) as screen:
        assert f"{plane.url} (context `real`)" in screen.read(until="Code: ")
        screen.type(f"{plane.token}\n")
        assert "kind: List" in screen.read()
        assert screen.process.wait() == 0
