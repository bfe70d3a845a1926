"""`helm install` on a real API server, under Pod Security `restricted`, and what its pod runs."""

import hashlib
from urllib.parse import urlsplit

import pytest

from orchestrator import BerthError, Client
from tests.support.artifacts import tar_of
from tests.support.chart import of_kind, render
from tests.support.control_plane import ApiError
from tests.support.servers import eventually
from tests.support.specs import MAIN
from tests.support.stand_ins import objects_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


async def test_with_no_values_it_launches_a_job_and_an_upgrade_keeps_jobs_and_tokens(release):
    notes = await release.install()
    assert "get secret berth-tokens -o jsonpath='{.data.admin}'" in notes
    token = (await release.secret("berth-tokens"))["admin"]
    async with release.pod() as pod, Client(pod.urls["api"], token=token) as admin:
        async with Client(pod.urls["api"], token="wrong") as stranger:
            with pytest.raises(BerthError, match="unknown"):
                await stranger.submit({"main": MAIN})
        job = await admin.submit({"main": MAIN})
        pods = f"/api/v1/namespaces/{release.jobs}/pods"
        (driver,) = await eventually(lambda: objects_of(release.plane, pods, job.id))
        assert driver["spec"]["serviceAccountName"] == "berth-driver"
        users = (await pod.container.execute("berth", "token", "create", "etl")).stdout.strip()

        digest = await admin.upload(tar_of({"job.py": "print(1)"}))
        await _check_that_drivers_could_fetch(release, pod, digest)
        await _check_that_ipv6_is_served(release, pod, digest)

    await release.install({"maxStarting": 5})
    assert (await release.secret("berth-tokens"))["admin"] == token
    async with release.pod() as pod, Client(pod.urls["api"], token=users) as user:
        assert (await user.get(job.id)).state == "starting"

    await release.helm("uninstall", "berth")
    claim = await release.get("persistentvolumeclaims/berth")
    namespace = await release.plane.request("GET", f"/api/v1/namespaces/{release.jobs}")
    assert "deletionTimestamp" not in claim["metadata"] | namespace["metadata"]


async def _check_that_drivers_could_fetch(release, pod, digest):
    config = (await release.secret("berth-config"))["berth.yaml"]
    store = urlsplit(config.partition("bundleStore: ")[2].split()[0])
    name, namespace, _ = store.hostname.split(".")
    (port,) = (await release.get(f"services/{name}"))["spec"]["ports"]
    assert (namespace, port["port"]) == (release.home, store.port)
    async with pod.session.get(f"{pod.urls[port['targetPort']]}/v1/bundles/{digest}") as response:
        assert hashlib.sha256(await response.read()).hexdigest() == digest


async def _check_that_ipv6_is_served(release, pod, digest):
    for name in ("berth", "berth-bundles"):
        service = await release.get(f"services/{name}")
        assert service["spec"]["ipFamilyPolicy"] == "PreferDualStack"
    for url in (f"{pod.urls['api']}/healthz", f"{pod.urls['bundles']}/v1/bundles/{digest}"):
        async with pod.session.get(url.replace("127.0.0.1", "[::1]")) as response:
            assert response.status == 200


async def test_replicas_on_postgresql_with_tls_and_given_tokens(release, postgres):
    tokens = {"admin": "a1" * 16, "viewer": "b2" * 16}
    pair = {name: (release.plane.directory / name).read_text() for name in ("tls.crt", "tls.key")}
    for name, data in {"db": {"uri": postgres}, "keys": tokens, "pair": pair}.items():
        await release.create_secret(name, data)
    values = {
        "replicas": 2,
        "database": {"existingSecret": "db"},
        "tokens": {"existingSecret": "keys"},
        "tls": {"existingSecret": "pair"},
        "podLabels": {"team": "data"},
        "tolerations": [{"key": "system", "operator": "Exists"}],
        "extraEnv": [{"name": "AWS_REGION", "value": "eu-west-1"}],
    }
    await release.install()  # As those do who outgrow SQLite.
    await release.install(**values)
    deployment = await release.get("deployments/berth", "apis/apps/v1")
    budget = await release.get("poddisruptionbudgets/berth", "apis/policy/v1")
    assert budget["spec"]["selector"] == deployment["spec"]["selector"]

    objects = await render({**values, "serviceMonitor": {"enabled": True}})
    (scrape,) = of_kind(objects, "ServiceMonitor")[0]["spec"]["endpoints"]
    assert scrape["tlsConfig"] == {"serverName": "berth.berth.svc"}
    source = scrape["authorization"]["credentials"]
    scraper = bearer((await release.secret(source["name"]))[source["key"]])
    async with release.pod() as pod:
        url, job = pod.urls[scrape["port"]], {"main": MAIN}
        assert urlsplit(url).scheme == scrape["scheme"] == "https"
        async with pod.session.post(f"{url}/v1/jobs", json=job, headers=scraper) as response:
            assert response.status == 403
        admin = bearer(tokens["admin"])
        async with pod.session.post(f"{url}/v1/jobs", json=job, headers=admin) as response:
            assert response.status == 201
        async with pod.session.get(url + scrape["path"], headers=scraper) as response:
            assert "# TYPE berth_" in await response.text()


async def test_the_namespace_of_these_tests_does_refuse_a_pod_that_is_not_restricted(release):
    await release.install(securityContext={"allowPrivilegeEscalation": True})
    with pytest.raises(ApiError, match="violates PodSecurity"):
        async with release.pod():
            pass
