"""Programs from conda-forge, installed under `.tools` with no root and no conda.

`python -m tests.support.programs NAME` installs one set and prints its folder of executables.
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
    "kubernetes": ["etcd 3.4.16.*", "kubernetes-server 1.34.3.*"],
    "postgresql": ["postgresql 18.*"],
    **{f"python{version}": [f"python {version}.*"] for version in PYTHONS},
    "s3": ["seaweedfs 4.18.*"],
    "shells": ["fish 4.6.*", "zsh 5.9.*"],
}


async def install(name):
    prefix = TOOLS / name
    wanted, stamp = "\n".join(PACKAGES[name]), prefix / ".installed"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{name}.lock").open("w") as lock:
        await asyncio.to_thread(fcntl.flock, lock, fcntl.LOCK_EX)  # Test workers race to get here.
        if not stamp.exists() or stamp.read_text() != wanted:
            records = await rattler.solve(
                ["conda-forge"], PACKAGES[name], virtual_packages=rattler.VirtualPackage.detect()
            )
            await rattler.install(records, prefix, show_progress=False)
            stamp.write_text(wanted)
    return prefix / "bin"


if __name__ == "__main__":
    print(asyncio.run(install(sys.argv[1])))
