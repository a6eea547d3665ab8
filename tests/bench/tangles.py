"""Tables whose constraints let no row be repaired in the order of the keys."""

from typing import Callable, NamedTuple

from bench.engines import Pair
from bench.lab import Case
from bench.tables import Key, Table

# Gives the rows of one side, out of their number, in an order in which they can be loaded.
Rows = Callable[[int], list[tuple[int, int | str]]]


class Shape(NamedTuple):
    column: str
    source: Rows
    target: Rows


def _counted(value: Callable[[int, int], int | str]) -> Rows:
    return lambda rows: [(n, value(n, rows)) for n in range(rows)]


CHAIN = "v INTEGER, FOREIGN KEY (v) REFERENCES {table} (id)"
UNIQUE = "v INTEGER NOT NULL UNIQUE"
PLAIN = _counted(lambda n, _: n)
SHAPES = {
    "inserted": Shape(CHAIN, lambda rows: [(-n, 1 - n if n else "NULL") for n in range(rows)],
                      lambda _: []),
    "deleted": Shape(CHAIN, lambda _: [], _counted(lambda n, _: n - 1 if n else "NULL")),
    "shifted": Shape(UNIQUE, _counted(lambda n, _: n + 1), PLAIN),
    "rotated": Shape(UNIQUE, _counted(lambda n, rows: (n + 1) % rows), PLAIN),
    "reversed": Shape(UNIQUE, _counted(lambda n, rows: rows - 1 - n), PLAIN),
}


def plant(pair: Pair, shape: Shape, rows: int) -> Case:
    table = Table(rows, Key("tangled"))
    contents = [shape.source(rows), shape.target(rows)]
    for (engine, side), content in zip(pair.sides(), contents):
        tuples = [f"({key}, {value})" for key, value in content]
        engine.drop(side, table)
        engine.run_all(side, [
            f"CREATE TABLE {table.name} (id INTEGER PRIMARY KEY,"
            f" {shape.column.format(table=table.name)})",
            *(f"INSERT INTO {table.name} VALUES {', '.join(tuples[start:start + 5000])}"
              for start in range(0, len(tuples), 5000))])
        engine.settle(side, table)
    return Case(pair, table, len({key for key, _ in set(contents[0]) ^ set(contents[1])}))
