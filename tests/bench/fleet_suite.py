"""Times the check of three databases on three MariaDB replicas, beside pt-table-checksum."""

import json
import re
import statistics
import subprocess
import time
from typing import Callable

from bench.runner import Runner
from support import replication, servers
from support import tree as trees

DATABASES = ("shop", "crm", "billing")
DAMAGED_ROWS = {"equal": 0, "damaged": 10}
CACHE_BYTES_PER_ROW = 300
LAYOUT = "{:<8}  {:<18}  {:>7}  {:>6}  {:>19}"


def measure(runner: Runner) -> None:
    rows = runner.rows // len(DATABASES)
    cache_mb = max(replication.CACHE_MB, runner.rows * CACHE_BYTES_PER_ROW >> 20)
    print(f"\nfleet: {len(DATABASES)} databases of {rows:,} rows, on three replicas"
          "\nratio: the tool's time over tablemend's\n\n"
          + LAYOUT.format("case", "tool", "seconds", "ratio", "primary's row reads"), flush=True)
    with replication.started("mariadb", 4, relays=True) as started:
        tree = trees.Tree(started)
        # pt-table-checksum would wait a minute in vain after each table for a chained replica.
        tree.chained.parent = tree.primary
        _load(tree, rows, cache_mb)
        for case, count in runner.chosen(DAMAGED_ROWS):
            for number, replica in enumerate(tree.replicas):
                keys = range(number + 1, rows, rows // count) if count else []
                replica.query(f"UPDATE shop.orders SET qty = -1 WHERE id IN {(0, 0, *keys)}")
            tools = {"tablemend diff": lambda: _check(runner.program, tree, bool(count))}
            if not runner.alone:
                tools["pt-table-checksum"] = lambda: _checksum(tree.primary.server, bool(count))
            _report(case, tree, tools, runner.runs)


def _load(tree: trees.Tree, rows: int, cache_mb: int) -> None:
    tree.start("MIXED")
    for node in tree.nodes:
        node.query(f"SET GLOBAL innodb_buffer_pool_size = {cache_mb << 20}")
    for database in DATABASES:
        for statement in (
                f"CREATE DATABASE {database}", f"USE {database}",
                "CREATE TABLE orders (id INT PRIMARY KEY, customer INT, qty INT,"
                " price DECIMAL(10, 2), placed DATETIME, note VARCHAR(80))",
                "INSERT INTO orders SELECT seq, seq % 9973, seq % 7, seq % 10007 / 100,"
                f" '2026-01-01' + INTERVAL seq SECOND, MD5(seq) FROM seq_1_to_{rows}",
                "ANALYZE TABLE orders"):
            tree.primary.query(statement)
    tree.catch_up()


def _report(case: str, tree: trees.Tree, tools: dict[str, Callable[[], None]], runs: int) -> None:
    seconds: dict[str, list[float]] = {name: [] for name in tools}
    reads = {}
    for _ in range(runs):
        for name, tool in tools.items():
            before, start = tree.primary.rows_read(), time.perf_counter()
            tool()
            seconds[name].append(time.perf_counter() - start)
            reads[name] = tree.primary.rows_read() - before
            tree.catch_up()
    medians = [statistics.median(times) for times in seconds.values()]
    for name, median in zip(tools, medians):
        print(LAYOUT.format(case, name, f"{median:.2f}", f"{median / medians[0]:.2f}",
                            f"{reads[name]:,}"), flush=True)


def _check(program: str, tree: trees.Tree, is_damaged: bool) -> None:
    command = [program, "diff", "--all-databases", "--all-replicas", "--format", "jsonl",
               "--summary", "--exclude", r"^percona\.", tree.primary.url() + "?ssl-mode=DISABLED"]
    run = subprocess.run(command, capture_output=True, text=True)
    verdicts = json.loads(run.stdout.splitlines()[-1])["verdicts"]
    if verdicts != ({"equal": 6, "different": 3} if is_damaged else {"equal": 9}):
        raise RuntimeError(f"tablemend found {verdicts}\n{run.stderr}")


def _checksum(primary: servers.Server, is_damaged: bool) -> None:
    """The replicas use other ports than the primary, which only the method "hosts" finds."""
    run = subprocess.run(
        ["pt-table-checksum", "--no-version-check", "--no-check-binlog-format",
         "--recursion-method=hosts", f"--databases={','.join(DATABASES)}",
         f"h={primary.host},P={primary.port},u=checker,p={trees.PASSWORD}"],
        capture_output=True, text=True)
    differing = [int(count) for count in re.findall(r"(?m)^\S+ +0 +(\d+) .*\.orders$", run.stdout)]
    if len(differing) != len(DATABASES) or any(differing) != is_damaged:
        raise RuntimeError(f"pt-table-checksum printed:\n{run.stdout}{run.stderr}")
