"""The lakehouse suite: counts queries and commits from PostgreSQL to Delta Lake and Iceberg."""

import json
import subprocess
import time

from bench.engines import SOURCE, Engine
from bench.runner import Runner
from support import lakehouse

TABLE = "orders_lake"
DIFFERENCES = 1000
MOST_QUERIES, MOST_COMMITS = 10, 3
LAYOUT = "{:<8}  {:>13}  {:>7}  {:>7}  {:>13}  {:>7}  {:>7}"

# The same rows in the two dialects. A quarter of the differences are surplus rows, a quarter
# missing ones, and the rest have another qty.
COLUMNS = """
    id, CAST(id * 7919 % 50000 AS integer) AS customer_id,
    CASE WHEN id % 3 = 0 THEN 'paid' ELSE 'shipped' END AS status,
    CAST(id * 104729 % 100000 * 0.01 AS decimal(12,2)) AS amount,
    CASE WHEN id % 10 > 0 THEN 'order note ' || {digest} END AS note,
    'u' || CAST(id * 7919 % 50000 AS varchar) || '@example.com' AS email,
    CAST(TIMESTAMP '2020-01-01 00:00:00' + id * INTERVAL '7' SECOND AS timestamp(6)) AS created_at,
    CAST(1 + id % 20 + {damage} AS integer) AS qty"""
COMMITS = {"delta": f'SELECT count(*) FROM "{TABLE}$history"',
           "iceberg": f'SELECT count(*) FROM "{TABLE}$snapshots"'}
TOTALS = f"SELECT count(*), sum(id), sum(qty) FROM {TABLE}"


def measure(runner: Runner, source: Engine) -> None:
    thousands = runner.rows // 2000
    stride = 4 * thousands
    if thousands < 4:
        raise RuntimeError("the lakehouse suite needs --rows 8000 or more")
    source.run_all(SOURCE, [
        f"DROP TABLE IF EXISTS {TABLE}",
        f"CREATE TABLE {TABLE} AS SELECT {COLUMNS.format(digest='md5(id::text)', damage=0)}"
        f" FROM generate_series(0::bigint, {thousands * 1000 - 1}) AS id WHERE id % {stride} <> 1",
        f"ALTER TABLE {TABLE} ADD PRIMARY KEY (id)", f"VACUUM (FREEZE, ANALYZE) {TABLE}"])
    print(f"\nlakehouse: {thousands * 1000:,} rows\n")
    print(LAYOUT.format("target", "found/expected", "queries", "seconds", "apply seconds",
                        "queries", "commits"), flush=True)
    with lakehouse.started() as lake:
        for catalog in COMMITS:
            target = lakehouse.Schema(lake, catalog)
            columns = COLUMNS.format(
                digest="lower(to_hex(md5(to_utf8(CAST(id AS varchar)))))",
                damage=f"IF(id % {stride} IN ({thousands}, {3 * thousands}), 1, 0)")
            target.query(f"""
                CREATE TABLE {TABLE} AS SELECT {columns}
                FROM (SELECT a * 1000 + b AS id FROM UNNEST(sequence(0, {thousands - 1})) AS t (a),
                                                     UNNEST(sequence(0, 999)) AS u (b))
                WHERE id % {stride} <> {2 * thousands}""")
            _compare_and_repair(runner, source, target)
            target.query(f"DROP TABLE {TABLE}")
    source.sql(SOURCE, f"DROP TABLE {TABLE}")


def _compare_and_repair(runner: Runner, source: Engine, target: lakehouse.Schema) -> None:
    [(before,)] = target.query(COMMITS[target.catalog])
    found, queries, seconds = _run(runner, "diff", source, target, 1)
    _, apply_queries, apply_seconds = _run(runner, "apply", source, target, 0)
    [(after,)] = target.query(COMMITS[target.catalog])
    print(LAYOUT.format(target.catalog, f"{found}/{DIFFERENCES}", queries, f"{seconds:.1f}",
                        f"{apply_seconds:.1f}", apply_queries, after - before), flush=True)
    if "|".join(map(str, target.query(TOTALS)[0])) != source.sql(SOURCE, TOTALS):
        raise RuntimeError(f"{target.catalog}: the totals differ after the repair")
    if found != DIFFERENCES or queries > MOST_QUERIES or after - before > MOST_COMMITS:
        raise RuntimeError(f"{target.catalog}: expected {DIFFERENCES} differences, at most "
                           f"{MOST_QUERIES} queries and at most {MOST_COMMITS} commits")


def _run(runner: Runner, verb: str, source: Engine, target: lakehouse.Schema,
         status: int) -> tuple[int, int, float]:
    """Run tablemend, and return the changes found, the statements sent to Trino and the seconds."""
    start = time.perf_counter()
    run = subprocess.run([runner.program, verb, "--format", "jsonl", "--summary", "--table", TABLE,
                          source.endpoint(SOURCE), target.url()], capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if run.returncode != status:
        raise RuntimeError(f"tablemend {verb}: exit status {run.returncode}\n{run.stderr}")
    summary = json.loads(run.stdout.splitlines()[-2])
    found = sum(summary[kind] for kind in ("inserts", "updates", "deletes"))
    return found, len(target.take_statements()), seconds
