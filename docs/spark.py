"""Reads Sprocket's live generation with Spark, and prints each table's totals.

    spark-submit spark.py sprocket --home HOME

The arguments are the command that runs Sprocket, which lists the files. See storage.md.
"""
import json
import subprocess
import sys

from pyspark.sql import SparkSession, functions

TOTALS = {
    "ledger": ["records", "counted"],
    "ad_requests": ["filled", "site_id"],
    "served_ads": ["impression", "gross_revenue"],
    "inventory": ["requests", "filled_requests"],
    "delivery": ["impressions", "revenue"],
    "delivery_hourly": ["impressions", "revenue"],
    "sales": ["billed_events", "gross_revenue"],
}

# Spark cannot infer the schema of a file with a UUID column, but reads one as bytes when it is told to.
TRANSACTION = """transaction_uuid BINARY, transaction_text STRING, request_time TIMESTAMP, utc_date DATE,
  owner_id BIGINT, distributor_id BIGINT, site_id BIGINT, video_id BIGINT,
  slot STRING, country STRING, device STRING, viewer_hash DECIMAL(20, 0)"""
EVENTS = "served impression start first_quartile midpoint third_quartile complete click skip error"
MONEY = "price gross_revenue owner_revenue distributor_revenue seller_revenue"
SCHEMAS = {
    "ad_requests": TRANSACTION + ", filled BOOLEAN",
    "served_ads": ", ".join(
        [TRANSACTION, "position INT, seller_id BIGINT, line_item_id BIGINT, creative_id BIGINT, price_model STRING"]
        + [f"{name} BOOLEAN" for name in EVENTS.split()]
        + [f"{name} DECIMAL(18, 6)" for name in MONEY.split()]
    ),
}


def query(sprocket, sql):
    return json.loads(subprocess.check_output([*sprocket, "sql", "--format", "json", sql]))


def live_files(sprocket):
    """Returns the paths of each table that has files. The folders also hold others, which must not be read."""
    macros = query(sprocket, "SELECT DISTINCT function_name AS name FROM duckdb_functions() WHERE schema_name = 'files'")
    tables = {macro["name"]: [] for macro in macros}
    # One query for all tables, so that they are of one generation.
    lists = " UNION ALL ".join(f"SELECT '{name}' AS name, unnest(files.{name}()) AS path" for name in tables)
    for file in query(sprocket, lists) if tables else []:
        tables[file["name"]].append(file["path"])
    return tables


def read_table(spark, files, name):
    reader = spark.read.schema(SCHEMAS[name]) if name in SCHEMAS else spark.read
    return reader.parquet(*files[name])


def main(sprocket):
    spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
    files = live_files(sprocket)
    for name, columns in TOTALS.items():
        if name in files:
            rows = read_table(spark, files, name)
            kinds = dict(rows.dtypes)
            sums = [functions.count_if(c) if kinds[c] == "boolean" else functions.sum(c) for c in columns]
            print(name, *rows.agg(functions.count("*"), *sums).first(), sep=",")


if __name__ == "__main__":
    main(sys.argv[1:])
