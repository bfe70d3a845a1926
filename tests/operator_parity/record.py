"""Runs the manifests through the real operator, whose binary SPARK_OPERATOR names.

python -m tests.operator_parity.record
"""

import argparse
import asyncio
import os
import socket
import sys
from pathlib import Path

from tests.operator_parity import manifests, recording
from tests.operator_parity.executors import executor_builder
from tests.operator_parity.real_operator import cluster_with_operator, from_operator
from tests.operator_parity.through_berth import from_backend

# The webhook listens on every address, so it runs where there is only loopback.
_IN_OWN_NETWORK = ("unshare", "--net", "--map-root-user", "sh", "-c")
_WITH_LOOPBACK = ('ip link set lo up && exec "$@"', "sh")


async def record(binary, seed, through_berth, file):
    given = manifests.generate(seed)
    async with cluster_with_operator(binary, given) as plane:
        with executor_builder(plane.url, plane.directory) as builder:
            if through_berth:
                outcomes = await from_backend("operator", plane, given, builder)
            else:
                outcomes = await from_operator(plane, given, builder)
    recording.write(file, given, outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--out", type=Path, default=recording.FILE)
    parser.add_argument("--seed", type=int, default=manifests.SEED)
    parser.add_argument("--through-berth", action="store_true", help="use the `operator` backend")
    options = parser.parse_args()
    if not (binary := os.environ.get("SPARK_OPERATOR")):
        parser.error("Set SPARK_OPERATOR to the path of the operator's binary.")
    if options.through_berth and options.out == recording.FILE:
        parser.error("The recording is of the operator alone. Give --through-berth an --out.")
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        os.execvp("unshare", [*_IN_OWN_NETWORK, *_WITH_LOOPBACK, *sys.orig_argv])
    asyncio.run(record(binary, options.seed, options.through_berth, options.out))


if __name__ == "__main__":
    main()
