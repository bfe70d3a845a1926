"""The jobs that the benchmarks submit: SparkApplications, no two of them alike."""

from __future__ import annotations

import random
from typing import Any

import orjson

from tests.simulator.objects import away_from, spread

Json = dict[str, Any]


def unlike(index: int, *, rules_in: int = 4) -> bytes:
    """Return a job with labels, env, conf and sizes of its own, the same for the same index.

    One in `rules_in` has anti-affinity or a spread constraint among its executors.
    """
    dice, name = random.Random(index), f"etl-{index}"
    labels = {"team": f"team-{index % 7}", "pipeline": name}
    env = [{"name": "STAGE", "value": "prod"}, {"name": "PARTITION", "value": str(index)}]
    both = {"labels": labels, "env": env, "serviceAccount": "default"}
    driver = {"cores": 1, "memory": f"{dice.randrange(1024, 4096)}m"}
    executor = {
        "instances": dice.randint(1, 4),
        "cores": dice.randint(1, 3),
        "memory": f"{dice.randrange(1024, 8192)}m",
    }
    if index % rules_in == 0:
        executor |= _rule({"pipeline": name}, is_spread=index // rules_in % 2 == 0)
    spec = {
        "type": "Python",
        "mode": "cluster",
        "sparkVersion": "4.0.0",
        "mainApplicationFile": "local:///opt/app/etl.py",
        "arguments": ["--partition", str(index)],
        "sparkConf": {
            "spark.sql.shuffle.partitions": str(dice.randrange(100, 2000)),
            "spark.sql.warehouse.dir": f"s3a://lake/{name}",
        },
        "driver": both | driver,
        "executor": both | executor,
    }
    kind = {"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication"}
    return orjson.dumps(kind | {"metadata": {"name": name, "labels": labels}, "spec": spec})


def _rule(labels: dict[str, str], *, is_spread: bool) -> Json:
    if is_spread:  # The operator has no field for it.
        return {"template": {"spec": {"topologySpreadConstraints": spread(labels)}}}
    return {"affinity": away_from(labels)}
