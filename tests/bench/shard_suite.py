"""The shards suite: eight shards beside one table that has the same rows."""

import contextlib
from dataclasses import replace
from functools import partial

from bench import orders, report, tools
from bench.engines import SOURCE, TARGET, Engine, Pair
from bench.runner import Runner
from bench.table import Table

COUNT = 8
# Each gives the keys of one shard, from its number and the rows of the whole table.
LAYOUTS = {
    "interleaved": lambda number, rows: range(number + 1, rows + 1, COUNT),
    "ranges": lambda number, rows: range(number * rows // COUNT + 1,
                                         (number + 1) * rows // COUNT + 1),
}
# Each gives the database of one shard.
PLACES = {"tables": lambda _number: SOURCE, "sources": lambda number: f"bench_shard_{number}"}
MODULI = (None, 1999)


def load_shard(runner: Runner, engine: Engine, database: str, shard: Table, keys: range) -> None:
    if engine.server:
        with contextlib.suppress(RuntimeError):  # it may exist already
            engine.server.sql(f"CREATE DATABASE {database}")
    engine.recreate(database, shard)
    shard.write_rows(runner.scratch / "shard.tsv", keys)
    engine.load(database, shard, runner.scratch / "shard.tsv")
    engine.maintain(database, shard)


def merging_diff(program: str, databases: list[str]) -> tools.Tool:
    def command(pair: Pair, table: Table) -> list[str]:
        return [program, "diff", "--include", "^shard_", "--rename", rf"^shard_\d$={table.name}",
                *(f"--source={pair.source.endpoint(name)}" for name in dict.fromkeys(databases)),
                f"--target={pair.target.endpoint(TARGET)}"]

    return replace(tools.tablemend(program, "diff"), command=command)


def measure_layout(runner: Runner, pair: Pair, table: Table, layout: str, place: str) -> None:
    databases = [PLACES[place](number) for number in range(COUNT)]
    shards = [replace(table, name=f"shard_{number}") for number in range(COUNT)]
    for number, (database, shard) in enumerate(zip(databases, shards)):
        load_shard(runner, pair.source, database, shard, LAYOUTS[layout](number, table.rows))
    whole = tools.tablemend(runner.program, "diff")
    merging = merging_diff(runner.program, databases)
    for modulus in MODULI:
        case = runner.edit_orders(pair, table, modulus)
        one, many = runner.alternate([partial(runner.run, tool, case) for tool in (whole, merging)])
        report.add(case, "one table", whole.name, one, None)
        report.add(case, f"{layout} {place}", merging.name, many, many.seconds / one.seconds)
    for database, shard in zip(databases, shards):
        pair.source.drop(database, shard)


def measure(runner: Runner) -> None:
    """Time diff of 8 shards, as tables of one database and as separate sources."""
    table = orders.table(runner.rows // 2)
    report.begin(f"shards: {COUNT} of them", "the time over that of one table with the same rows")
    for pair in runner.pairs:
        for layout, _ in runner.chosen(LAYOUTS):
            for place, _ in runner.chosen(PLACES):
                measure_layout(runner, pair, table, layout, place)
