"""The job's transformations. Executors import this module to run `pseudonym`."""

import hmac
import os
from decimal import Decimal

from pyspark.sql import DataFrame, functions


def paid_orders(orders: DataFrame, paid_statuses: list[str]) -> DataFrame:
    """Keep each paid order once, with its address in lower case. Drop those that have none."""
    return (
        orders.where(orders.status.isin(paid_statuses) & orders.email.isNotNull())
        .withColumn("email", functions.lower(functions.trim("email")))
        .dropDuplicates(["order_id"])
    )


def spending_by_customer(orders: DataFrame, euros_per_unit: dict[str, str]) -> DataFrame:
    """Return each customer's pseudonym, number of orders and total in euros."""
    rates = functions.create_map(
        *(
            functions.lit(each)
            for currency, rate in euros_per_unit.items()
            for each in (currency, Decimal(rate))
        )
    )
    euros = functions.sum(orders.amount * rates[orders.currency]).cast("decimal(12, 2)")
    customer = functions.udf(pseudonym, useArrow=False)("email")
    return (
        orders.groupBy("email")
        .agg(functions.count("*").alias("orders"), euros.alias("euros"))
        .select(customer.alias("customer"), "orders", "euros")
    )


def pseudonym(email: str) -> str:
    """Return a stable name for an address, which no one can work out without the key.

    The key is read here, on the executor, so that it is in no query plan and no task.
    """
    key = os.environ["PSEUDONYM_KEY"]
    return hmac.new(key.encode(), email.encode(), "sha256").hexdigest()[:16]
