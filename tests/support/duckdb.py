"""DuckDB files and Parquet files, written and read by DuckDB's own shell."""

import json
import subprocess
from collections import Counter

import pytest

from support import matrix, servers
from support.database import quoted
from support.program import HANG_SECONDS, environment


def needed():
    """Return the mark of tests that run only with the extra servers, as DuckDB is installed
    with those."""
    return pytest.mark.skipif(not matrix.EXTRA_SERVERS & set(servers.running()),
                              reason="tests/run --versions adds DuckDB")


def on_each(first, *others):
    """Like matrix.on(), but only the complete run repeats the test on the `others`, because each
    start of DuckDB is costly."""
    repeated = [pytest.param(pair, marks=pytest.mark.complete_run) for pair in others]
    return pytest.mark.parametrize("pair", [first, *repeated], indirect=True)


def literal(text):
    return "'" + str(text).replace("'", "''") + "'"


def command(*arguments):
    """Return the command that starts the shell."""
    return [str(servers.install("duckdb") / "bin/duckdb"), *map(str, arguments)]


def shell(script, *arguments):
    """Run a script in the shell, and return the finished process."""
    return subprocess.run(command(*arguments), input=script, capture_output=True, text=True,
                          env=environment(TZ="Asia/Kathmandu"), timeout=HANG_SECONDS)


def run(script, *arguments):
    """Run a script that must succeed, and return the rows that it prints, as dictionaries."""
    process = shell("SET TimeZone = 'UTC'; SET threads = 1;" + script,
                    "-bail", "-jsonlines", *arguments)
    assert process.returncode == 0, process.stderr
    return [json.loads(line) for line in process.stdout.split("\n") if line]


def write_parquet(queries):
    """Write the result of each of `queries`, {path: query}, to a Parquet file."""
    for path in queries:
        path.parent.mkdir(parents=True, exist_ok=True)
    run("".join(f"COPY ({query}) TO {literal(path)} (FORMAT parquet);"
                for path, query in queries.items()))


class Duckdb:
    """A DuckDB file. It can take the place of a database in a Pair, for the plainer checks."""

    engine = "duckdb"
    server = None

    def __init__(self, path, script=""):
        self.path = path
        if script or not path.exists():
            self.execute(script)

    def url(self):
        return str(self.path)

    def execute(self, script):
        return run(script, self.path)

    def snapshot(self):
        """Return the rows of every table as text, by the table's name."""
        tables = [row["name"] for row in self.execute("SHOW TABLES")]
        rows = self.execute("".join(
            f"SELECT {literal(table)} AS name, CAST(r AS VARCHAR) AS text FROM {quoted(table)} r;"
            for table in tables))
        return {table: Counter(row["text"] for row in rows if row["name"] == table)
                for table in tables}

    def stored(self, table):
        return self.snapshot()[table]

    def replay(self, script, *options, awkward=False):
        return shell(script.read_text(), *options, self.path)
