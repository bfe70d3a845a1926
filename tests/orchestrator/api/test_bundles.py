import hashlib

from tests.orchestrator.api.requests import answer, problem
from tests.support.artifacts import tar_of


async def test_a_bundle_is_checked_on_upload_and_again_against_its_job(http):
    async def upload(data, digest=None):
        digest = digest or hashlib.sha256(data).hexdigest()
        return (await answer(http.put(f"/v1/bundles/{digest}", data=data)))[0], digest

    good, bad = tar_of({"./job.py": ""}), tar_of({"job.py": "", "random.py": ""})
    assert (await upload(good, "0" * 64))[0] == (await upload(tar_of({"../a": ""})))[0] == 422
    (first, digest), (again, _) = await upload(good), await upload(good)
    assert (first, again) == (201, 200)
    assert (await answer(http.post("/v1/jobs", json={"main": "job.py", "bundle": digest})))[
        0
    ] == 201
    for main, bundle, said in (
        ("../job.py", digest, "holds no"),
        ("job.py", (await upload(bad))[1], "random.py"),
    ):
        _, refusal = await problem(http.post("/v1/jobs", json={"main": main, "bundle": bundle}))
        assert said in refusal["message"]
