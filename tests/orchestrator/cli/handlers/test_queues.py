from tests.support.servers import reaches
from tests.support.specs import MAIN


async def test_list_pause_and_resume(call, simulated):
    async with simulated(10**6, queues={"etl": {"limits": {"cpu": 6, "memory": "9Gi"}}}) as berth:
        server, job = ("--server", berth.server), {"main": MAIN, "queue": "etl"}
        await reaches(berth, (await berth.submit(job)).id, "running")
        assert (await call(*server, "queue", "pause", "etl", "-o", "json")).objects[0]["paused"]
        waiting = await berth.submit(job)
        _, default, etl = map(str.split, (await call("queue", "list", *server)).out.splitlines())
        assert default == ["default", "open", "0", "0", "-", "cpu=0", "memory=0Gi"]
        assert etl[:4] + etl[5:] == ["etl", "paused", "1", "1", "cpu=3/6", "memory=4.2Gi/9Gi"]
        wrong = await call("queue", "resume", "etll", *server)
        assert (wrong.status, "Did you mean `etl`?" in wrong.err) == (2, True)
        assert (await call("queue", "resume", "etl", *server)).status == 0
        await reaches(berth, waiting.id, "running")
