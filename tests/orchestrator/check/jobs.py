"""Checks jobs that are written as dicts, and follows a remedy as a user would."""

import re
import textwrap

import orjson
import yaml

from orchestrator.check import check_job
from orchestrator.spec import read_config, read_jobs
from simulator import Cluster

BASE = {"name": "etl", "main": "local:///app/etl.py", "image": "spark:4.0.0"}


def manifest(**spec):
    return {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"name": "etl"},
        "spec": {"mainApplicationFile": BASE["main"], "image": BASE["image"], **spec},
    }


def in_pod(**spec):
    return {"podTemplate": {"spec": spec}}


def read(job, config=None):
    (parsed,) = read_jobs(orjson.dumps(job if "kind" in job else BASE | job)).jobs
    return read_config(orjson.dumps(config or {})).config, parsed


def check(job, objects, config=None, **options):
    return check_job(*read(job, config), Cluster.from_objects(objects), **options)


def promised_verdict(remedy):
    promise = re.search(r"(?:makes the verdict|verdict stays) `(.+?)`", remedy)
    return promise and promise[1]


def follow(remedy, job, config=None):
    """Return the job and the config after the edits that a remedy's text asks for."""
    files = orjson.loads(orjson.dumps({"job": job, "config": config or {}}))
    for file, key, path in re.findall(r"In the (\w+), remove `(.+?)` from `(.+?)`", remedy):
        del _at(files[file], path)[key]
    merges = re.findall(r"In the (\w+), merge this into `(.+?)`.*\n((?:  .*\n)+)", remedy)
    for file, path, snippet in merges:
        by_name = {each["name"]: each for each in _at(files[file], path)}
        for container in yaml.safe_load(textwrap.dedent(snippet)):
            _paste(by_name[container["name"]], container)
    for file, snippet in re.findall(r"In the (\w+), set:\n((?:  .*\n)+)", remedy):
        _paste(files[file], yaml.safe_load(textwrap.dedent(snippet)))
    return files["job"], files["config"]


def _at(document, path):
    for step in path.split("."):
        document = document[step]
    return document


def _paste(document, snippet):
    for key, value in snippet.items():
        if isinstance(value, dict):
            _paste(document.setdefault(key, {}), value)
        else:
            document[key] = value
