import json

from tests.support.kubeconfigs import content_of, write
from tests.support.ports import reserve_port


async def test_with_clusters_it_connects_to_the_one_that_is_named(call, tmp_path, snapshot):
    closed = {"server": f"https://127.0.0.1:{reserve_port()}"}
    clusters = {
        name: {"kubeconfig": write(tmp_path / name, content_of(name, closed, {"token": "any"}))}
        for name in ("east", "west")
    }
    config = {"clusters": {"lab": {"snapshot": str(snapshot)}, **clusters}}
    (tmp_path / "berth.yaml").write_text(json.dumps(config))
    for flags, said in (
        ((), "several clusters: east, west"),
        (("--cluster", "west"), "(context `west`)"),
        (("--kubeconfig", "east"), "(context `east`)"),
        (("--cluster", "westt"), "Did you mean `west`?"),
        (("--cluster", "lab"), "The backend of lab is `simulated`"),
    ):
        assert said in (await call("snapshot", "--config", "berth.yaml", *flags)).err
