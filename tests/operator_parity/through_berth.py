"""Gives manifests to Berth: to a server on a cluster, or to `berth render --pods`."""

import asyncio
import contextlib
import functools
import io
import json

from orchestrator import BerthError
from orchestrator.cli import main
from orchestrator.store import Store
from tests.operator_parity.cluster import dry_run, or_refusal, outcome_in
from tests.operator_parity.real_operator import UI_URL_FORMAT, WAIT_SECONDS, if_submitted
from tests.operator_parity.recording import repeatable
from tests.support.servers import eventually, server


async def from_backend(backend, plane, manifests, builder):
    """Submit the manifests to a server, and return the outcomes by name."""
    # There are no nodes, so a job that had to fit would never start.
    config = {"backend": backend, "placement": "warn", "startTimeout": "1h"}
    config["uiIngress"] = {"urlFormat": UI_URL_FORMAT}  # As the operator's flag is set.
    data, outcomes, job_ids = plane.directory / backend, {}, {}
    async with (
        server(data, config, kubeconfig=str(plane.kubeconfig)) as client,
        Store.open(f"sqlite:///{data}/berth.db", as_server=False) as store,
    ):
        for name, manifest in manifests.items():
            try:
                job_ids[name] = (await client.submit(manifest)).id
            except BerthError as error:
                outcomes[name] = {"refused": str(error)}

        async def outcome_of(name):
            attempts = (await store.get_job(job_ids[name])).attempts
            if attempts and attempts[0].state.is_final:  # No pod runs, so any end is a failure.
                return _failure(attempts[0].reason)
            if not (attempts and attempts[0].launched_at):
                return None
            find = if_submitted if backend == "operator" else outcome_in
            return await find(plane, manifests[name]["metadata"]["namespace"], builder)

        for name in job_ids:
            outcomes[name] = await eventually(functools.partial(outcome_of, name), WAIT_SECONDS)
        for name in job_ids:  # Berth may have objected to a pod since.
            if (attempt := (await store.get_job(job_ids[name])).attempts[0]).state.is_final:
                outcomes[name] = _failure(attempt.reason)
    return outcomes


def _failure(reason):
    return {"refused": f"{reason.code}: {reason.private_message or reason.message}"}


async def predicted(backend, plane, manifests):
    """Return the pods that `berth render --pods` shows, with the API server's defaults."""
    return {
        name: await or_refusal(_predict(backend, plane, manifest))
        for name, manifest in manifests.items()
    }


async def _predict(backend, plane, manifest):
    file = plane.directory / "manifest.json"
    file.write_text(json.dumps(manifest))
    arguments = ["render", str(file), "--pods", f"--backend={backend}", "--output=json"]
    status, out, err = await asyncio.to_thread(_run_berth, arguments)
    if status:
        return {"refused": err}
    namespace, pods = manifest["metadata"]["namespace"], json.loads(out)
    return repeatable({role: await dry_run(plane, namespace, pod) for role, pod in pods.items()})


def _run_berth(arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main(arguments)
        except SystemExit as end:
            return end.code, out.getvalue(), err.getvalue()
