"""Prints the stations where most trips start, and how long those trips last."""

import argparse
import csv
from pathlib import Path

from pyspark.sql import SparkSession

from trips.parsing import parse_trip

DATA = Path(__file__).parents[2] / "data" / "trips.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--top", type=int, default=5)
    top = parser.parse_args().top

    spark = SparkSession.builder.getOrCreate()
    with DATA.open(newline="") as file:
        rows = spark.sparkContext.parallelize(csv.DictReader(file), numSlices=2)
    totals = (
        rows.map(parse_trip)
        .map(lambda trip: (trip.station, (1, trip.minutes)))
        .reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
    )
    print(f"{'station':<14} trips  mean minutes")
    for station, (trips, minutes) in totals.top(top, key=lambda total: total[1]):
        print(f"{station:<14} {trips:>5}  {minutes / trips:>12.1f}")
    spark.stop()


if __name__ == "__main__":
    main()
