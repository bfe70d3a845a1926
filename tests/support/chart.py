"""The Helm chart, under the real Helm."""

import asyncio
import json
import os
import tempfile

import yaml

from tests.support import programs
from tests.support.shared import ROOT

CHART = ROOT / "deploy" / "chart"


class HelmError(Exception):
    pass


async def helm(*arguments, values=None, kubeconfig=os.devnull):
    """Return what it prints. It sees no cluster but the one given, and no user's settings."""
    program = await programs.install("helm") / "helm"
    text = values if isinstance(values, str) else json.dumps(values)
    with tempfile.TemporaryDirectory(prefix="berth-") as home:
        process = await asyncio.create_subprocess_exec(
            *(program, *arguments, f"--kubeconfig={kubeconfig}"),
            *([] if values is None else ["--values=-"]),
            env={"HOME": home},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        out, err = await process.communicate(text.encode())
    if process.returncode:
        raise HelmError(out.decode() + err.decode())
    return out.decode()


async def render(values, namespace="berth", release="berth"):
    text = await helm("template", release, CHART, f"--namespace={namespace}", values=values)
    return [each for each in yaml.safe_load_all(text) if each]


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def pod_in(objects):
    return of_kind(objects, "Deployment")[0]["spec"]["template"]


def config_in(objects):
    (secret,) = (each for each in objects if "berth.yaml" in each.get("stringData", ()))
    return secret["stringData"]["berth.yaml"]


def rights_in(rules):
    """Return pairs of a verb and a resource, which is spelt as `kubectl auth can-i` takes it."""
    return {
        (verb, f"{resource}.{group}".rstrip("."))
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
