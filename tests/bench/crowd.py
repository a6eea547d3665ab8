"""A database of many small tables. Each refers to one that has half its number."""

import contextlib
import json
from pathlib import Path
from typing import Iterator

from bench.engines import TARGET, Pair
from bench.lab import Case
from bench.tables import Key, Table
from bench.tools import Tool

ROWS = 10
TABLE = Table(ROWS, Key("crowd"))  # its name is the start of theirs


def _name(number: int) -> str:
    return f"{TABLE.name}_{number}"


@contextlib.contextmanager
def created(pair: Pair, count: int) -> Iterator[None]:
    rows = ", ".join(f"({n}, {n}, 'row {n}', 0)" for n in range(ROWS))
    statements = []
    for number in range(count):
        statements += [
            f"CREATE TABLE {_name(number)} (id INTEGER PRIMARY KEY, up INTEGER,"
            " name VARCHAR(20) NOT NULL UNIQUE, qty INTEGER,"
            f" FOREIGN KEY (up) REFERENCES {_name(number // 2)} (id))",
            f"INSERT INTO {_name(number)} VALUES {rows}"]
    try:
        for engine, side in pair.sides():
            engine.run_all(side, statements)
        yield
    finally:
        for engine, side in pair.sides():
            engine.run_all(side, [f"DROP TABLE IF EXISTS {_name(n)}" for n in range(count)[::-1]])


def damage(pair: Pair, count: int) -> Case:
    """Make one row differ in each of the first `count` tables."""
    pair.target.run_all(TARGET, [f"UPDATE {_name(number)} SET name = 'wrong' WHERE id = 7"
                                 for number in range(count)])
    return Case(pair, TABLE, count)


def tablemend(program: str, verb: str) -> Tool:
    def command(pair: Pair, table: Table) -> list[str]:
        return [program, verb, "--format", "jsonl", "--summary", "--include", f"^{table.name}_",
                *(engine.endpoint(side) for engine, side in pair.sides())]

    def found(stdout: Path, _stderr: Path) -> int:
        return sum(json.loads(line)["updates"] for line in stdout.read_text().splitlines())

    return Tool(f"tablemend {verb}", command, found, (0, 1) if verb == "diff" else (0,), exact=True)
