"""Summarises a Parquet table's `text` column on Spark: on_spark.py INPUT OUTPUT [MODEL]."""

import sys
from collections.abc import Iterator
from functools import cache, partial

import pandas as pd

import attaware_jax as aa


@cache
def summarizer(model: str) -> aa.Summarizer:
    return aa.Summarizer.from_pretrained(model)


def summarize(model: str, tables: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for table in tables:
        summaries = summarizer(model).summarize(table["text"], progress=False)
        yield table.assign(summary=[each.text for each in summaries])


def main(source: str, output: str, model: str = "facebook/bart-large-cnn") -> None:
    import on_spark  # By name, or each task would get a new copy with an empty cache.
    from pyspark.sql import SparkSession

    rows = SparkSession.builder.getOrCreate().read.parquet(source)
    schema = rows.select("*").schema.add("summary", "string")
    rows.mapInPandas(partial(on_spark.summarize, model), schema).write.parquet(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
