"""Prints a line, and then waits for a file of the test's before each further step."""

import sys
import time
from pathlib import Path

from pyspark import SparkContext
from squares import square

day, folder = sys.argv[1:]


def wait_for(name):
    while not Path(folder, name).exists():
        time.sleep(0.1)


print("out: 100% of", day, flush=True)
print("out: a line in", end="", flush=True)
wait_for("moved")
print(" two parts", flush=True)
wait_for("restarted")
with SparkContext() as spark:
    print("out: sum", spark.range(100, numSlices=1).map(square).sum())
