"""Runs a batch with the `livy` package, in the clients' own environment."""

import json
import sys

from livy import LivyBatch
from livy.client import LivyClient

url, token, file, module = sys.argv[1:]
auth = ("anyone", token)

batch = LivyBatch.create(
    url,
    f"file://{file}",
    auth=auth,
    args=["100"],
    py_files=[module],
    driver_memory="512m",
    num_executors=1,
    proxy_user="alice",
    queue="root.default",
    name="squares",
    spark_conf={"spark.sql.shuffle.partitions": 2},
)
client = LivyClient(url, auth)
seen = {"state": batch.wait().value, "log": batch.log(size=-1)}
seen["listed"] = [each.batch_id for each in client.list_batches()] == [batch.batch_id]

doomed = LivyBatch.create(url, file, auth=auth, args=["100"], py_files=[module])
doomed.kill()
seen["deleted"] = client.get_batch(doomed.batch_id) is None
print(json.dumps(seen))
