"""Creates an attempt's objects. Every creation can be repeated, and adopts what it finds."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.diagnosis.refusals import explain_refusal
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.plan import Plan
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.spec.fields import Json


class ObjectCreator:
    """Creates one job's objects. It calls `check_lease` just before each is sent."""

    def __init__(self, kube: Kube, job_id: str, namespace_path: str) -> None:
        self._kube, self._job_id, self._namespace_path = kube, job_id, namespace_path
        self.check_lease: Callable[[], None] = lambda: None

    async def create(self, collection: str, manifest: Json, subject: str) -> Json:
        """Create the object, or adopt it if an earlier try already has."""
        try:
            return await self._kube.create(collection, manifest, self.check_lease)
        except KubeError as error:
            if error.http_status != 409:
                raise BerthError.from_reason(explain_refusal(subject, error.message)) from error
            # A quota's own bookkeeping can conflict too, and then nothing was created.
            if not (found := await self._kube.get(f"{collection}/{manifest['metadata']['name']}")):
                raise Unavailable(error.message, remedy="Berth tries again.") from None
        if found["metadata"].get("labels", {}).get(JOB_ID_LABEL) != self._job_id:
            message = f"{found['kind']} {found['metadata']['name']} exists, and is not this job's."
            raise BerthError(message, remedy="Submit the job again.", code="name_taken")
        return found

    async def create_owned(self, owner: Json, plan: Plan, manifest: Json) -> None:
        """Create an object that Kubernetes deletes with its owner, even if Berth dies."""
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
        metadata = manifest["metadata"]
        metadata["labels"] = {**metadata.get("labels", {}), **plan.attempt.labels}
        metadata["ownerReferences"] = [{**reference, "controller": True}]
        kind = manifest["kind"]
        collection = f"{self._namespace_path}/{kind.lower()}s"
        await self.create(collection, {"apiVersion": "v1", **manifest}, f"the job's {kind}")
