"""Lists the drivers on a cluster that carry Berth's labels, and that a database doesn't know."""

from __future__ import annotations

from orchestrator.kube import Kube
from orchestrator.leader.strays import namespaces_of
from orchestrator.plan.model import ATTEMPT_LABEL, JOB_ID_LABEL
from orchestrator.spec import Config
from orchestrator.store.attempt_index import last_attempts


async def find_unknown_drivers(kube: Kube, config: Config, database_url: str) -> list[str]:
    """Return each as NAMESPACE/NAME, from the namespaces that the config gives to jobs."""
    drivers = []
    for namespace in sorted(namespaces_of(config)):
        path = f"/api/v1/namespaces/{namespace}/pods"
        listing = await kube.call("GET", path, labelSelector=f"{JOB_ID_LABEL},spark-role=driver")
        drivers += [pod["metadata"] for pod in listing["items"]]
    # After the list, since an attempt is in the database before its driver is on the cluster.
    known = await last_attempts(database_url, [each["labels"][JOB_ID_LABEL] for each in drivers])
    return [
        f"{each['namespace']}/{each['name']}"
        for each in drivers
        if (number := each["labels"].get(ATTEMPT_LABEL, "1")).isdecimal()
        and int(number) > known.get(each["labels"][JOB_ID_LABEL], 0)
    ]
