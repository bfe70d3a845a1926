import signal

from tests.support.commands import start
from tests.support.specs import MAIN


async def test_sighup_stops_berth_run_and_cancels_its_job(snapshot):
    flags = "--backend=simulated", "--cluster", snapshot, "--job-seconds=1000000"
    # The tests may run under nohup, and `berth run` would then ignore the signal too.
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    process = await start("run", MAIN, *flags)
    signal.signal(signal.SIGHUP, inherited)
    await process.stderr.readuntil(b"running")
    process.send_signal(signal.SIGHUP)
    _, said = await process.communicate()
    assert (process.returncode, b"cancelled" in said) == (128 + signal.SIGHUP, True)
