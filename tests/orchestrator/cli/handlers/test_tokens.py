from datetime import datetime, timedelta

from orchestrator.store import Store
from tests.support.clocks import now
from tests.support.servers import eventually


async def test_a_queue_must_be_in_the_config_that_is_given(call, tmp_path):
    (tmp_path / "berth.yaml").write_text("queues: {etl: {}}")
    create = "token", "create", "ann", "--config", "berth.yaml", "--queue"
    wrong = await call(*create, "default,etll")
    assert (wrong.status, wrong.out, "Did you mean `etl`?" in wrong.err) == (2, "", True)
    assert "no tokens" in (await call("token", "list")).err
    assert (await call(*create, "default,etl")).status == 0


async def test_with_no_config_a_queue_must_be_one_of_the_server_s(call, simulated, tmp_path):
    create = "token", "create", "ann", "--data-dir", tmp_path / "data", "--queue"
    unchecked = await call(*create, "etll")
    assert (unchecked.status, "not checked" in unchecked.err) == (0, True)
    async with (
        simulated(queues={"etl": {}}),
        Store.open(f"sqlite:///{tmp_path}/data/berth.db", as_server=False) as store,
    ):
        await eventually(store.queues.get_all)
    assert (await call(*create, "etll")).status == 2
    assert (await call(*create, "etl")).status == 0


async def test_cluster_takes_names_of_the_config_and_adds_a_last_column(call, tmp_path):
    (tmp_path / "berth.yaml").write_text("clusters: {east: {context: a}, west: {context: b}}")
    create = "token", "create", "ann", "--config", "berth.yaml", "--cluster", "east", "--cluster"
    wrong = await call(*create, "westt")
    assert (wrong.status, "Did you mean `west`?" in wrong.err) == (2, True)
    await call("token", "create", "bob")
    assert "CLUSTERS" not in (await call("token", "list")).out
    await call(*create, "west")
    lines = (await call("token", "list")).out.splitlines()
    assert [line.split()[-1] for line in lines] == ["CLUSTERS", "-", "east,west"]


async def test_a_token_expires_after_a_duration_or_at_a_time(call):
    (token,) = (await call("token", "create", "ann", "--expires", "90d", "-o", "json")).objects
    assert abs(datetime.fromisoformat(token["expiresAt"]) - now() - timedelta(90)) < timedelta(
        0, 60
    )
    await call("token", "create", "bob", "--expires", "2999-01-31")
    assert (await call("token", "list")).out.split()[-2:] == ["valid", "2999-01-31T00:00"]
    for text in ("2001-01-01", "soon", "", "0s"):
        assert (await call("token", "create", "eve", "--expires", text)).status == 2, text
