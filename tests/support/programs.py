"""Programs from conda-forge, installed under `.tools` with no root and no conda.

`python -m tests.support.programs NAME...` installs those sets of PACKAGES, and prints each one's
folder of executables.
"""

import asyncio
import fcntl
import sys
from pathlib import Path

import rattler

TOOLS = Path(__file__).parents[2] / ".tools"
PYTHONS = ("3.11", "3.12", "3.13")
PACKAGES = {
    "compose": ["docker-compose 5.5.1.*"],
    "helm": ["kubernetes-helm 4.2.0.*"],
    "java": ["openjdk 17.*"],
    "kubectl": ["kubernetes-client 1.34.3.*"],
    "kubernetes": ["etcd 3.4.16.*", "kubernetes-server 1.34.3.*"],
    "postgresql": ["postgresql 18.*"],
    **{f"python{version}": [f"python {version}.*"] for version in PYTHONS},
    "s3": ["seaweedfs 4.18.*"],
    "shells": ["fish 4.6.*", "zsh 5.9.*"],
}


async def install(name):
    """Install a set of PACKAGES unless it is there already, and return its `bin` folder."""
    prefix = TOOLS / name
    wanted, stamp = "\n".join(PACKAGES[name]), prefix / ".installed"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)  # Test workers race to get here.
        if not stamp.exists() or stamp.read_text() != wanted:
            _say(f"Looking up {' and '.join(PACKAGES[name])} on conda-forge")
            records = await rattler.solve(
                ["conda-forge"], PACKAGES[name], virtual_packages=rattler.VirtualPackage.detect()
            )
            megabytes = sum(record.size or 0 for record in records) // 10**6
            _say(f"Installing into .tools/{name} (a download of {megabytes} MB)")
            await rattler.install(records, prefix, show_progress=sys.stderr.isatty())
            print(file=sys.stderr)  # The progress bar leaves its last line open.
            stamp.write_text(wanted)
    return prefix / "bin"


def _say(step):
    print(f"==> {step}", file=sys.stderr)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(asyncio.run(install(name)))
