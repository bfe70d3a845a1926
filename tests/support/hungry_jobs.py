"""PySpark jobs that need more memory than a small pod has, and one that needs little."""

SESSION = """import time
from pyspark.sql import SparkSession, functions as F
spark = SparkSession.builder.getOrCreate()
"""
# Each needs about 600 MiB in one place.
EXECUTOR_HEAP = f"""{SESSION}
text = F.repeat(F.concat(F.col("id").cast("string"), F.lit("x" * 99)), 6_000_000)
print(spark.range(1, numPartitions=1).select(F.length(text)).collect())
"""
PYTHON_MEMORY = f"""{SESSION}
def hold(_):
    return len([bytearray(b"x") * 2**25 for _ in range(21)])
print(spark.sparkContext.range(1, numSlices=1).map(hold).collect())
"""
DRIVER_HEAP = f"""{SESSION}
held = spark._jvm.java.util.ArrayList()
for _ in range(38):
    held.add(spark._jvm.java.nio.ByteBuffer.allocate(2**24))
print("held", held.size())
"""
# The heap fills in one of Spark's threads, which by default leaves the driver waiting for ever.
COLLECTING = f"""{SESSION}
print(len(spark.sparkContext.range(55, numSlices=55).map(lambda _: bytes(10**7)).collect()))
"""
# Its argument is how many rounds of Python's work, hashing and shuffling to do. Python comes first,
# as what ends a session may follow its last sample.
MODEST = f"""{SESSION}
import sys
for _ in range(int(sys.argv[1])):
    spark.sparkContext.range(10_000_000, numSlices=2).map(lambda n: n * n % 7).sum()
    groups = spark.range(3_000_000, numPartitions=2).groupBy(F.col("id") % 1000)
    groups.agg(F.sum(F.crc32(F.md5(F.col("id").cast("string"))))).collect()
"""
