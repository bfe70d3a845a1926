"""On the same files, Berth reaches the cluster that the real kubectl does, or both refuse."""

import json
import os

import pytest
import yaml

from orchestrator import InvalidInput
from orchestrator.kube import contexts
from tests.support.kubeconfigs import (
    CA,
    client_certificate,
    content_of,
    plugin,
    prints,
    refusal_of_both,
    seen_from_berth,
    seen_from_both,
    write,
)

SECRET = "hunter2"


@pytest.fixture
def files(dev, prod):
    write("dev", content_of("dev", dev.entry, {"token": "dev"}))
    write("prod", content_of("prod", prod.entry, {"token": "prod"}))
    write("twin", content_of("dev", prod.entry, {"token": "twin", "as": "root"}))
    write("unchosen", content_of("dev", dev.entry, {"token": "dev"}) | {"current-context": ""})
    write("choice", {"current-context": "prod"})
    write("user", {"users": [{"name": "dev", "user": {"token": "other"}}], "clusters": None})
    write("empty", "")
    write("comment", "# Nothing yet.\n")
    write(".kube/config", content_of("home", prod.entry, {"token": "home"}))


@pytest.mark.parametrize(
    ("listed", "flags", "cluster", "token"),
    [
        ("dev:prod", (), "dev", "dev"),
        ("prod:dev", (), "prod", "prod"),
        ("dev:twin", (), "dev", "dev"),
        ("unchosen:prod", (), "prod", "prod"),
        ("choice:dev:prod", (), "prod", "prod"),
        ("user:dev", (), "dev", "other"),
        (":missing:empty:comment::dev:prod:dev:", (), "dev", "dev"),
        ("", (), "prod", "home"),
        ("prod", ("dev",), "dev", "dev"),
        ("dev:prod", (None, "prod"), "prod", "prod"),
        ("", ("unchosen", "dev"), "dev", "dev"),
    ],
)
async def test_files_merge_as_for_kubectl(files, monkeypatch, listed, flags, cluster, token):
    monkeypatch.setenv("KUBECONFIG", listed)
    seen = await seen_from_both(*flags)
    assert (seen["cluster"], seen["authorization"]) == (cluster, [f"Bearer {token}"])


@pytest.mark.parametrize(
    ("listed", "flags"), [("", ("dev:prod",)), ("~/dev", ()), ("", ("~/dev",))]
)
async def test_forms_that_only_berth_takes_keep_working(files, monkeypatch, listed, flags):
    monkeypatch.setenv("KUBECONFIG", listed)
    assert (await seen_from_berth(*flags))["cluster"] == "dev"


async def test_a_plugin_that_kubectl_finds_too_old_keeps_working(dev):
    version = "client.authentication.k8s.io/v1alpha1"
    user = plugin(prints(version=version, token="old"), apiVersion=version)
    write("config", content_of("dev", dev.entry, user))
    assert (await seen_from_berth("config"))["authorization"] == ["Bearer old"]


async def test_a_relative_path_starts_at_the_file_that_has_it(dev, monkeypatch):
    cluster, user = {"server": dev.url, "certificate-authority": "ca"}, {"tokenFile": "../b/token"}
    content = content_of("dev", cluster, user)
    write("b/token", "right\n")
    write("b/config", {"users": content.pop("users")})
    write("a/ca", CA.cert_pem.bytes())
    write("a/config", content)
    monkeypatch.setenv("KUBECONFIG", "a/config:b/config")
    assert (await seen_from_both())["authorization"] == ["Bearer right"]


FORMS = {
    "CRLF": lambda content: yaml.safe_dump(content).replace("\n", "\r\n"),
    "a BOM": lambda content: yaml.safe_dump(content).encode("utf-8-sig"),
    "UTF-16": lambda content: yaml.safe_dump(content).encode("utf-16"),
    "JSON with tabs": lambda content: json.dumps(content, indent="\t"),
    "a second document": lambda content: yaml.safe_dump_all([content, {"current-context": "x"}]),
    "unknown fields": lambda content: content | {"preferences": {}, "colour": "red"},
}


@pytest.mark.parametrize("form", FORMS)
async def test_a_file_may_be_saved_in_any_form_that_kubectl_reads(dev, form):
    wrapped = "\n".join([(data := dev.entry["certificate-authority-data"])[:64], data[64:]])
    cluster = dev.entry | {"certificate-authority-data": wrapped, "certificate-authority": ""}
    file = write("config", FORMS[form](content_of("dev", cluster, {"token": "t", "exec": None})))
    assert (await seen_from_both(file))["authorization"] == ["Bearer t"]


@pytest.mark.parametrize(
    ("cluster", "user", "said"),
    [
        ({"certificate-authority-data": f"{SECRET}!"}, {}, "authority-data: This is not base64."),
        ({"certificate-authority-data": "AAAA"}, {}, "is not a PEM certificate"),
        ({"certificate-authority": "config"}, {}, "`certificate-authority-data` are both given"),
        ({"certificate-authority": "ca", "certificate-authority-data": ""}, {}, "ca: Cannot be"),
        ({"insecure-skip-tls-verify": True}, {}, "`insecure-skip-tls-verify` are both given"),
        ({"server": "https://[::1"}, {}, "clusters.dev: `server` is not an address"),
        ({"proxy-url": f"ftp://me:{SECRET}@127.0.0.1"}, {}, "is not the address of a proxy"),
        ({}, {"token": [SECRET]}, "users[0].user.token: Input should be a valid string"),
        ({}, {"token": f"{SECRET}\nmore"}, "Authorization holds a line break"),
        ({}, {"username": "me", "password": SECRET}, "`token` and `username` are both given"),
        ({}, {"token": "", "tokenFile": "gone"}, "gone: Cannot be read: No such file"),
        ({}, {"as-groups": ["admins"]}, "need a user to impersonate"),
        ({}, {"client-certificate-data": "AAAA"}, "has no key"),
        ({}, {"client-certificate-data": "AAAA", "client-key-data": "AAAA"}, "can't be loaded"),
        ({}, {"auth-provider": {"name": "gcp"}}, "gke-gcloud-auth-plugin"),
        ({}, {"exec": {"command": "true", "apiVersion": "x/v1alpha1"}}, "`exec.apiVersion`"),
    ],
)
async def test_a_bad_entry_is_named_without_its_value(dev, cluster, user, said):
    file = write("config", content_of("dev", dev.entry | cluster, {"token": "t"} | user))
    refusal = await refusal_of_both(file)
    assert said in refusal
    assert SECRET not in refusal


@pytest.mark.parametrize(
    ("listed", "flags", "said"),
    [
        ("dev:prod", (None, "prd"), "There is no context `prd`. Did you mean `prod`?"),
        ("dev:prod", (None, "staging"), "Use one of: dev, prod."),
        ("choice:dev", (), "There is no context `prod`."),
        ("dev", ("missing",), "There is no kubeconfig at missing."),
        ("dev:.kube", (), ".kube: Cannot be read: Is a directory."),
        ("dev:broken", (), "broken:2: This is not valid YAML or JSON."),
        ("twice", (), "users[1]: The name `dev` is given twice."),
        ("text:dev", (), "text: Expected a mapping."),
    ],
)
async def test_a_bad_choice_of_files_or_context(files, dev, monkeypatch, listed, flags, said):
    write("broken", f"users:\n\t- token: {SECRET}")
    write("text", SECRET)
    content = content_of("dev", dev.entry, {"token": "t"})
    write("twice", content | {"users": content["users"] * 2})
    monkeypatch.setenv("KUBECONFIG", listed)
    refusal = await refusal_of_both(*flags)
    assert said in refusal
    assert SECRET not in refusal


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"current-context": ""}, "There is no current context.\nGive --context one of: dev."),
        ({"clusters": [{"name": "devs"}]}, "cluster `dev`, which is missing.\nDid you mean `devs`"),
        ({"users": []}, "names the user `dev`, which is missing."),
    ],
)
async def test_where_kubectl_would_try_localhost_or_prompt_berth_says_why(dev, change, said):
    with pytest.raises(InvalidInput) as raised:
        await seen_from_berth(write("config", content_of("dev", dev.entry, {}) | change))
    assert said in f"{raised.value.message}\n{raised.value.remedy}"


async def test_the_pods_account_is_used_only_if_no_kubeconfig_is_named(dev, monkeypatch, tmp_path):
    monkeypatch.setattr(contexts, "_ACCOUNT", tmp_path / "account")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", dev.url.rpartition(":")[2])
    with pytest.raises(InvalidInput, match="this pod's account can't be used"):
        await seen_from_berth()
    write("account/token", "of-the-pod\n")
    write("account/ca.crt", CA.cert_pem.bytes())
    write(".kube/config", "")
    assert (await seen_from_berth())["authorization"] == ["Bearer of-the-pod"]
    for flags in (("typo",), (None, "prod")):
        with pytest.raises(InvalidInput, match=r"There is no (kubeconfig|context)"):
            await seen_from_berth(*flags)


async def test_a_kubeconfig_may_come_through_a_pipe_and_prints_no_secret(dev):
    user = plugin("", env=[{"name": "A", "value": SECRET}]) | client_certificate("me")
    reading, writing = os.pipe()
    os.write(writing, json.dumps(content_of("dev", dev.entry, user | {"token": SECRET})).encode())
    os.close(writing)
    context = contexts.choose_context(f"/dev/fd/{reading}", None, {})
    assert contexts.read_again(context) == context
    os.close(reading)
    assert str(context) == f"{dev.url} (context `dev`)"
    assert SECRET not in repr(context)
