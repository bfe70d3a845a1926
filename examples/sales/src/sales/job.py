"""Totals what each customer spent, writes that as CSV, and prints the three largest totals."""

import argparse
import json
from pathlib import Path

from pyspark.sql import SparkSession

from sales.transforms import paid_orders, spending_by_customer

# Berth unpacks the job's folder in a different place on each backend, so start from this file.
FOLDER = Path(__file__).parents[2]
ORDERS = "order_id INT, email STRING, status STRING, amount DECIMAL(12, 2), currency STRING"
SPENDING = "customer STRING, orders LONG, euros DECIMAL(12, 2)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", required=True, help="a folder that every executor can write")
    output = parser.parse_args().output
    settings = json.loads((FOLDER / "conf" / "settings.json").read_text())

    spark = SparkSession.builder.getOrCreate()
    # The sample is small enough to ship with the code. Real input would be in a bucket.
    lines = (FOLDER / "data" / "orders.csv").read_text().splitlines()
    orders = spark.read.csv(spark.sparkContext.parallelize(lines, 2), ORDERS, header=True)

    paid = paid_orders(orders, settings["paid_statuses"])
    spending = spending_by_customer(paid, settings["euros_per_unit"])
    spending.write.csv(output, mode="overwrite", header=True)  # A retry may write it again.

    written = spark.read.csv(output, SPENDING, header=True)
    written.orderBy("euros", ascending=False).limit(3).show()
    spark.stop()


if __name__ == "__main__":
    main()
