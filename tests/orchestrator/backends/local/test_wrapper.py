import signal
import subprocess
import sys

from orchestrator.backends.local import wrapper

# The kernel empties the environment of a process that exits, some time before it has ended.
LOSES_ITS_MARK = """
import os, signal, time
signal.signal(signal.SIGTERM, lambda *_: os.execve("/bin/sleep", ["sleep", "100"], {}))
print(flush=True)
time.sleep(100)
"""


def test_a_process_is_followed_to_its_end_even_once_it_has_no_mark(tmp_path):
    command, env = [sys.executable, "-c", LOSES_ITS_MARK], {wrapper.MARK: str(tmp_path)}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        wrapper.end_processes(tmp_path, grace_seconds=1)
        status = child.poll()
        child.kill()
    assert status == -signal.SIGKILL
