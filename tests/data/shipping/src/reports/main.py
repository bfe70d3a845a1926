"""Reports what an executor can import and open. Arguments name modules and files to try too."""

import importlib
import json
import os
import sys
from pathlib import Path

import neighbour
import test
from company.tools.text import shout
from pyspark import SparkContext, SparkFiles
from pyspark.sql import SparkSession, functions

from reports import lookup


def read_all(paths):
    return {path: Path(path).read_text() if Path(path).is_file() else None for path in paths}


def look_around(wanted):
    return {
        "test": test.double(21),
        "namespace": shout("found"),
        "data": lookup.read(),
        "beside_main": Path(__file__).with_name("neighbour.py").exists() and neighbour.NAME,
        "modules": {m: importlib.import_module(m).VALUE for m in wanted.get("modules", ())},
        "files": {f: Path(SparkFiles.get(f)).read_text() for f in wanted.get("files", ())},
        "paths": read_all(wanted.get("paths", ())),
        "env": {name: os.environ.get(name) for name in wanted.get("env", ())},
        "executor": os.environ.get("SPARK_EXECUTOR_ID"),
    }


def main():
    wanted = json.loads(sys.argv[1])
    spark = SparkContext()

    def on_executor():
        return spark.parallelize([wanted], 1).map(look_around).first()

    report = {"args": sys.argv[2:], "driver": look_around(wanted), "executor": on_executor()}
    report["master"] = spark.master
    if wanted.get("udf"):
        read = functions.udf(lambda: json.dumps(read_all(wanted["paths"])))
        report["udf"] = json.loads(SparkSession(spark).range(1).select(read()).first()[0])
    if wanted.get("late"):
        spark._jsc.sc().killAndReplaceExecutor(report["executor"]["executor"])
        while (late := on_executor())["executor"] == report["executor"]["executor"]:
            pass
        report["late"] = late
    print("REPORT", json.dumps(report), "END")
    spark.stop()


main()
