"""Real files and a real server. The tests do the polling, so that none waits for a timer."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from orchestrator import InvalidInput
from orchestrator.reloading.config_source import ConfigSource, tls_files
from orchestrator.reloading.files import STABLE_POLLS, read_files
from orchestrator.reloading.reloaders import CertificateReloader, ConfigReloader
from orchestrator.spec import read_config
from tests.support.certificates import issue, served_name, tls_connection, write_pair
from tests.support.servers import server_and_client

OLD, NEW = "queues:\n  a:\n  b:\n", "queues:\n  a:\n  c:\n"
RELOADED = "Reloaded the config: added queues.c; removed queues.b."


class Reloading:
    def __init__(self, server, url, source, loaded):
        self.server, self.url = server, url
        self._reloaders = [ConfigReloader(server, source, loaded)]
        if tls := server.config.tls:
            self._reloaders.append(CertificateReloader(server, read_files(tls_files(tls))))

    @property
    def queues(self):
        return list(self.server.config.queues)

    def metric(self, name, **labels):
        return self.server.metrics.registry.get_sample_value(f"berth_{name}", labels)

    async def poll(self, times=STABLE_POLLS):
        """Return what is logged."""
        with capture_logs() as lines:
            for reloader in self._reloaders * times:
                await reloader.poll()
        return [line["event"] for line in lines]

    async def reload(self):
        with capture_logs() as lines:
            for reloader in self._reloaders:
                await reloader.reload()
        return [line["event"] for line in lines]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "berth.yaml"


@pytest.fixture
async def start(tmp_path, file):
    async def start(text=OLD, **flags):
        file.write_text(text)
        source = ConfigSource(file, flags, {})
        config = source.parse(loaded := source.read(), may_be_empty=True).config
        serving = server_and_client(tmp_path / "data", config.to_json())
        server, client = await stack.enter_async_context(serving)
        return Reloading(server, client.server, source, loaded)

    async with contextlib.AsyncExitStack() as stack:
        yield start


def write_in_place(file, text):
    file.write_text(text)


def keep_size_and_time(file, text):
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def rename_over(file, text):
    (new := file.with_name("new")).write_text(text)
    new.replace(file)


def swap_as_a_kubelet(file, text):
    (version := file.with_name(f"..{text.encode().hex()}")).mkdir()
    (version / file.name).write_text(text)
    (link := file.with_name("..data_tmp")).symlink_to(version.name)
    link.replace(file.with_name("..data"))


@pytest.mark.parametrize(
    "edit", [write_in_place, keep_size_and_time, rename_over, swap_as_a_kubelet]
)
async def test_an_edit_is_loaded_once_when_it_is_stable(start, file, edit):
    if edit is swap_as_a_kubelet:
        edit(file, OLD)
        file.symlink_to(f"..data/{file.name}")
    berth = await start()
    assert await berth.poll() == []
    edit(file, NEW)
    assert await berth.poll(STABLE_POLLS - 1) == []
    assert await berth.poll(1) == [RELOADED]
    assert await berth.poll() == []
    assert berth.queues == ["a", "c"]
    assert berth.metric("config_reloads_total", result="success") == 1


@pytest.mark.parametrize(("final", "said"), [(OLD, []), (NEW, [RELOADED])], ids=["same", "new"])
async def test_nothing_is_made_of_a_file_while_it_is_being_written(start, file, final, said):
    berth = await start()
    file.unlink()
    assert await berth.poll(STABLE_POLLS - 1) == []
    for part in ("", "queu", "queues:\n", "queues:\n  a:\n"):
        file.write_text(part)
        assert await berth.poll(STABLE_POLLS - 1) == []
    file.write_text(final)
    assert await berth.poll() == said


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (Path.unlink, "Cannot be read: No such file"),
        (lambda file: file.write_text(""), "This is empty"),
        (lambda file: file.write_text("# The queues\n---\n"), "This is empty"),
        (lambda file: file.write_text("queues: {c: "), "not valid YAML"),
        (lambda file: file.write_text(f"{NEW}instanceTypes: [1]\ntls: 2"), "instanceTypes"),
        (lambda file: file.write_text(f"{NEW}backend: simulated"), "needs a cluster"),
        (lambda file: file.write_bytes(b"\xff\xfe\xfd"), "not UTF-8"),
        (lambda file: (file.unlink(), os.mkfifo(file)), "a pipe or a device"),
    ],
    ids=["missing", "empty", "comments", "syntax", "types", "backend", "binary", "pipe"],
)
async def test_a_bad_file_is_refused_once_and_on_each_request_until_it_is_mended(
    start, file, spoil, said
):
    berth = await start()
    spoil(file)
    (line,) = await berth.poll(3 * STABLE_POLLS)
    assert line.startswith("The new config is refused, and the old one stays.")
    assert said in line
    assert await berth.reload() == [line]
    assert berth.queues == ["a", "b"]
    assert berth.metric("config_last_reload_successful") == 0
    assert berth.metric("config_reloads_total", result="failure") == 2

    rename_over(file, OLD)
    assert await berth.poll() == ["Reloaded the config: nothing in force has changed."]
    assert berth.metric("config_last_reload_successful") == 1


async def test_a_refusal_has_every_fault_that_a_start_would_report(start, file):
    berth = await start()
    file.write_text("maxRuning: 2\nplacement: maybe\n")
    with pytest.raises(InvalidInput) as at_start:
        read_config(file.read_bytes(), str(file))
    (line,) = await berth.reload()
    assert [str(fault) in line for fault in at_start.value.faults] == [True, True]


async def test_a_fault_of_berths_own_counts_as_a_refusal(start, file, monkeypatch):
    berth = await start()
    monkeypatch.setattr("orchestrator.platform.queue_rules", lambda config: 1 / 0)
    file.write_text(NEW)
    (line,) = await berth.poll(2 * STABLE_POLLS)
    assert "Report this" in line
    assert (berth.queues, berth.metric("config_last_reload_successful")) == (["a", "b"], 0)


async def test_a_file_may_be_empty_if_it_was_at_the_start_and_braces_always_mean_defaults(
    start, file
):
    berth = await start("")
    assert "Reloaded" in (await berth.reload())[-1]
    for text, queues in ((OLD, ["a", "b"]), ("", ["a", "b"]), ("{}", [])):
        file.write_text(text)
        await berth.reload()
        assert berth.queues == queues


async def test_a_request_that_changes_nothing_leaves_the_config_in_force_alone(start):
    berth = await start()
    config = berth.server.config
    await berth.reload()
    assert berth.server.config is config


async def test_warnings_are_logged_and_values_are_not(start, file):
    berth = await start()
    file.write_text(f"{OLD}defaults: {{envFromEnv: {{A: UNSET}}, env: {{PASSWORD: hunter2}}}}")
    warning, reloaded = await berth.poll()
    assert "$UNSET is not set" in warning
    assert reloaded == "Reloaded the config: changed defaults.env, defaults.envFromEnv."


async def test_flags_win_over_the_file_and_ask_for_no_restart(start, file, tmp_path):
    berth = await start(backend="local", database=f"sqlite:///{tmp_path}/flag.db")
    file.write_text(f"{NEW}backend: simulated\ndatabase: sqlite:///{tmp_path}/file.db")
    assert await berth.poll() == [RELOADED]


async def test_what_needs_a_restart_is_named_and_the_rest_takes_effect(start, file, tmp_path):
    berth = await start()
    tls = json.dumps(write_pair(tmp_path, "unused"))
    file.write_text(f"{NEW}database: sqlite:///{tmp_path}/other.db\ntls: {tls}")
    warning, reloaded = await berth.poll()
    assert "Restart the server to change `database` and `tls`." in warning
    assert (reloaded, berth.metric("config_restart_required")) == (RELOADED, 1)
    assert (berth.server.config.database, berth.server.config.tls) == (None, None)
    file.write_text(NEW)
    await berth.poll()
    assert berth.metric("config_restart_required") == 0


async def test_the_file_of_instance_types_is_watched_even_while_it_is_missing(start, file):
    berth, types = await start(), file.with_name("types.yaml")
    file.write_text(f"{OLD}instanceTypes: types.yaml")
    assert "types.yaml: Cannot be read" in (await berth.poll())[0]
    for name in ("small", "large"):
        types.write_text(f"- {{name: {name}, capacity: {{cpu: 2, memory: 8Gi}}}}")
        assert await berth.poll() == ["Reloaded the config: changed instanceTypes."]
        assert berth.server.config.catalogue.names == (name,)
    types.unlink()
    os.mkfifo(types)
    assert "a pipe or a device" in (await berth.poll())[0]


async def test_half_of_a_new_pair_is_refused_and_holds_up_no_config(start, file, tmp_path):
    tls = write_pair(tmp_path, "old")
    berth = await start(f"{OLD}tls: {json.dumps(tls)}")
    (cert, key), (cert_file, key_file) = issue("new"), tls_files(berth.server.config.tls)
    async with tls_connection(berth.url) as on_open_connection:
        cert_file.write_bytes(cert)
        file.write_text(f"{NEW}tls: {json.dumps(tls)}")
        reloaded, refused = await berth.poll(2 * STABLE_POLLS)
        assert (reloaded, "key values mismatch" in refused) == (RELOADED, True)
        assert await served_name(berth.url) == "old"
        assert berth.metric("tls_last_reload_successful") == 0
        assert berth.metric("config_last_reload_successful") == 1

        key_file.write_bytes(key)
        (line,) = await berth.poll()
        assert line.startswith("Reloaded the TLS certificate")
        assert (await served_name(berth.url), await on_open_connection()) == ("new", "old")
        assert berth.metric("tls_last_reload_successful") == 1


def encrypt(key):
    command = ["openssl", "pkey", "-aes128", "-passout", "pass:secret"]
    key.write_bytes(subprocess.check_output(command, input=key.read_bytes()))


@pytest.mark.parametrize(
    "spoil",
    [
        Path.unlink,
        lambda key: key.write_text(""),
        encrypt,
        lambda key: (key.unlink(), os.mkfifo(key)),
    ],
    ids=["missing", "empty", "encrypted", "pipe"],
)
async def test_with_a_key_that_cannot_be_read_the_old_certificate_stays(start, tmp_path, spoil):
    tls = write_pair(tmp_path, "old")
    berth = await start(json.dumps({"tls": tls}))
    write_pair(tmp_path, "new")
    spoil(Path(tls["key"]))
    (line,) = await berth.poll()
    assert line.startswith("The new TLS certificate is refused, and the old one stays.")
    assert await served_name(berth.url) == "old"


async def test_a_config_that_names_other_tls_files_is_refused_until_they_load(
    start, file, tmp_path
):
    berth = await start(f"{OLD}tls: {json.dumps(write_pair(tmp_path / 'a', 'old'))}")
    tls = write_pair(tmp_path / "b", "new")
    (tmp_path / "b" / "tls.key").unlink()
    file.write_text(f"{NEW}tls: {json.dumps(tls)}")
    assert "Cannot load" in (await berth.poll())[0]
    assert (berth.queues, await served_name(berth.url)) == (["a", "b"], "old")
    for name in ("new", "newer"):
        write_pair(tmp_path / "b", name)
        await berth.poll()
        assert (berth.queues, await served_name(berth.url)) == (["a", "c"], name)
    assert berth.metric("config_reloads_total", result="success") == 1


async def test_tls_is_never_turned_off_by_a_reload(start, file, tmp_path):
    berth = await start(f"{OLD}tls: {json.dumps(write_pair(tmp_path, 'old'))}")
    file.write_text(OLD)
    assert "Restart the server to change `tls`" in (await berth.poll())[0]
    write_pair(tmp_path, "new")
    await berth.poll()
    assert await served_name(berth.url) == "new"
