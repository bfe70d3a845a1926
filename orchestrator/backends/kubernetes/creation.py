"""Creates an attempt's objects. Every creation can be repeated, and adopts what it finds."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.diagnosis.refusals import ApiRefusal, explain_refusal, parse_refusal
from orchestrator.errors import BerthError, Unavailable
from orchestrator.kube import Kube, KubeError
from orchestrator.plan import Plan
from orchestrator.plan.model import JOB_ID_LABEL
from orchestrator.spec.fields import Json


class ObjectCreator:
    """Creates one job's objects. It calls `check_lease` just before each is sent."""

    def __init__(self, kube: Kube, job_id: str, namespace: str) -> None:
        self._kube, self._job_id, self._namespace = kube, job_id, namespace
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

    async def create_owned(self, owner: Json | None, plan: Plan, manifest: Json) -> None:
        """Create an object that Kubernetes deletes with its owner, even if Berth dies.

        One that must exist before its owner is created with none, and given to it with `own`.
        """
        metadata = manifest["metadata"]
        metadata["labels"] = {**metadata.get("labels", {}), **plan.attempt.labels}
        metadata |= _owned_by(owner) if owner else {}
        subject = f"the job's {manifest['kind']}"
        await self.create(self._collection(manifest), {"apiVersion": "v1", **manifest}, subject)

    async def own(self, owner: Json, manifest: Json) -> None:
        try:
            await self._kube.patch(self.path_of(manifest), {"metadata": _owned_by(owner)})
        except KubeError as error:
            reason = explain_refusal(f"the job's {manifest['kind']}", error.message)
            raise BerthError.from_reason(reason) from error

    def path_of(self, manifest: Json) -> str:
        return f"{self._collection(manifest)}/{manifest['metadata']['name']}"

    def _collection(self, manifest: Json) -> str:
        version = manifest.get("apiVersion", "v1")
        root = "/api/v1" if version == "v1" else f"/apis/{version}"
        resource = qualified_resource(manifest).partition(".")[0]
        return f"{root}/namespaces/{self._namespace}/{resource}"


def refusal_behind(error: BerthError) -> ApiRefusal | None:
    """Return the API server's refusal that a creation failed with, if there was one."""
    cause = error.__cause__
    return parse_refusal(cause.message, cause.http_status) if isinstance(cause, KubeError) else None


def qualified_resource(manifest: Json) -> str:
    """Return an object's resource and API group as kubectl writes them, as in `jobs.batch`."""
    kind, group = manifest["kind"].lower(), manifest.get("apiVersion", "v1").rpartition("/")[0]
    return f"{kind}{'es' if kind.endswith('s') else 's'}.{group}".rstrip(".")


def _owned_by(owner: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [{**reference, "controller": True}]}
