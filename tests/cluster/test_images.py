"""Jobs on an image with the official ones' user, under the security contexts that clusters ask for.

Each job costs half a minute, so each has several traits at once.
"""

import base64
import json
import secrets
import shutil
import ssl
from dataclasses import dataclass

import aiohttp
import pytest
import pytest_asyncio
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

from tests.cluster.support import QUICK_JVM, real_operator
from tests.support.artifacts import (
    BESIDE_CODE,
    RELATIVE_PATHS,
    SHIPPING,
    build_jar,
    file_server,
    wheel_of,
    write_files,
    zip_of,
)
from tests.support.servers import log_matching, log_of, reaches
from tests.support.specs import pod_spec

pytestmark = [pytest.mark.asyncio(loop_scope="session"), pytest.mark.timeout(600)]

UNKNOWN_USER = {"runAsUser": 1000650000}
READ_ONLY = [{"name": "spark", "securityContext": {"readOnlyRootFilesystem": True}}]
TRUSTED = "/etc/trusted"
TRUSTING = {
    "sparkConf": {
        f"spark.kubernetes.{role}.secrets.trusted": TRUSTED for role in ("driver", "executor")
    },
    **{
        role: {"javaOptions": f"{QUICK_JVM} -Djavax.net.ssl.trustStore={TRUSTED}/ca.p12"}
        for role in ("driver", "executor")
    },
}
IMPORTS_A_PACKAGE = """
from pyspark import SparkContext
def value(_):
    import from_maven
    return from_maven.VALUE
print("found", SparkContext().parallelize([1], 1).map(value).first())
"""


@dataclass
class Web:
    """One folder, served twice. It holds a Maven repository and a package index."""

    folder: object
    http: str
    https: str  # For pods with TRUSTING.
    package: str

    @property
    def maven_only(self):
        """The variable that keeps Spark from asking its default repositories."""
        return {"DEFAULT_ARTIFACT_REPOSITORY": f"{self.http}/maven/"}


@pytest_asyncio.fixture(loop_scope="session")
async def web(lab):
    version = f"1.{secrets.randbelow(10**9)}"  # The operator's cache outlives a test.
    stem = f"maven/com/example/lib/{version}/lib-{version}"
    names = (
        f"<groupId>com.example</groupId><artifactId>lib</artifactId><version>{version}</version>"
    )
    files = {
        f"{stem}.pom": f"<project><modelVersion>4.0.0</modelVersion>{names}</project>",
        f"{stem}.jar": zip_of({"from_maven.py": "VALUE = 'maven'"}),
        "from_https.zip": zip_of({"from_https.py": "VALUE = 'https'"}),
        "simple/third/third-1.0-py3-none-any.whl": wheel_of("third", "VALUE = 'pip'"),
    }
    folder = write_files(lab.folder / "web", files)
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(lab.host_ip).configure_cert(context)
    pem = authority.cert_pem.bytes()
    certificate = pkcs12.PKCS12Certificate(x509.load_pem_x509_certificate(pem), b"tests")
    trusted = {
        "ca.pem": pem,
        "ca.p12": pkcs12.serialize_java_truststore([certificate], NoEncryption()),
    }
    data = {name: base64.b64encode(content).decode() for name, content in trusted.items()}
    await lab.create("secrets", "trusted", data=data)
    async with (
        file_server(folder, lab.host_ip) as http,
        file_server(folder, lab.host_ip, context) as https,
    ):
        yield Web(folder, http, https, f"com.example:lib:{version}")


@pytest_asyncio.fixture(loop_scope="session", params=["direct", "operator"])
async def backend(request, lab, web):
    if request.param == "operator":
        await lab.stack.enter_async_context(real_operator(lab, **web.maven_only))
    return request.param


async def enforce_restricted(lab):
    namespace = await lab.kube.call("GET", lab.core)
    namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] = "restricted"
    await lab.kube.call("PUT", lab.core, namespace)


async def test_shipped_code_runs_restricted_and_read_only_as_an_unknown_user(lab, web, backend):
    await enforce_restricted(lab)
    defaults = {"podSecurity": "restricted"}
    client = await lab.berth(defaults, backend=backend, pipIndex=f"{web.https}/simple")
    code = write_files(shutil.copytree(SHIPPING, lab.folder / "code"), BESIDE_CODE)
    modules = {"from_maven": "maven", "from_https": "https", "third": "pip"}
    wanted = {"modules": list(modules), "paths": list(RELATIVE_PATHS), "udf": True}
    own_init = {"name": "own", "image": lab.site.image, "command": ["true"]}
    job = {
        "main": "src/reports/main.py",
        "code": ".",
        "pythonPath": ["src"],
        "args": [json.dumps(wanted)],
        # pip runs in the init container, and finds this only if that has the conf's mounts.
        "env": {"PIP_CERT": f"{TRUSTED}/ca.pem", **web.maven_only},
        "deps": {
            "packages": [web.package],
            "pyFiles": [f"{web.https}/from_https.zip"],
            "files": ["deep/by name.txt"],
            "pip": ["third"],
        },
        **pod_spec(securityContext=UNKNOWN_USER, containers=READ_ONLY, initContainers=[own_init]),
        **TRUSTING,
    }
    job_id = (await client.submit(job, base=code)).id
    report = json.loads((await log_matching(client, job_id, "REPORT (.*) END"))[1])
    await reaches(client, job_id, "succeeded")
    assert report["udf"] == RELATIVE_PATHS
    for role in ("driver", "executor"):
        assert (report[role]["modules"], report[role]["paths"]) == (modules, RELATIVE_PATHS)
        assert lab.pod(job_id, role)["spec"]["securityContext"].items() >= UNKNOWN_USER.items()
    log = await log_of(client, job_id)
    assert "incubator modules" not in log
    assert "Untarring behavior" not in log


async def test_a_remote_jar_runs_restricted_and_read_only_as_the_images_user(lab, web, backend):
    await enforce_restricted(lab)
    client = await lab.berth(backend=backend)
    job = {
        "main": f"{web.https}/{build_jar(web.folder).name}",
        "mainClass": "Squares",
        "args": [1, 2, 3],
        "podSecurity": "restricted",
        "env": web.maven_only,
        "deps": {"packages": [web.package]},
        **pod_spec(containers=READ_ONLY),
        **TRUSTING,
    }
    job_id = (await client.submit(job)).id
    assert (await log_matching(client, job_id, r"sum of squares: (\d+)\n"))[1] == "14"
    await reaches(client, job_id, "succeeded")


async def test_a_livy_batch_runs_as_the_user_that_the_platform_gives(lab, web, backend):
    write_files(web.folder, {"job.py": IMPORTS_A_PACKAGE})
    defaults = {"env": web.maven_only, **pod_spec(securityContext=UNKNOWN_USER)}
    client = await lab.berth(defaults, backend=backend)
    batch = {"file": f"{web.http}/job.py", "conf": {"spark.jars.packages": web.package}}
    async with aiohttp.ClientSession(client.server, raise_for_status=True) as livy:
        created = await (await livy.post("/batches", json=batch)).json()
        await client.wait(created["appId"])
        log = await (await livy.get(f"/batches/{created['id']}/log?size=-1")).json()
        shown = await (await livy.get(f"/batches/{created['id']}")).json()
    assert "found maven" in log["log"]
    assert shown["state"] == "success"
