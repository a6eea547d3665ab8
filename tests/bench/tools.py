"""The programs that are timed: how to call each, and how to read the rows that it found."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from bench.engines import SOURCE, TARGET, Pair
from bench.table import Table

# Takes the files with a run's stdout and stderr, and returns the number of differences found.
Reader = Callable[[Path, Path], int]


@dataclass(frozen=True)
class Tool:
    """A wrong count from an `exact` tool fails the benchmark. A peer's count is only printed."""

    name: str
    command: Callable[[Pair, Table], list[str]]
    found: Reader | None = None
    statuses: tuple[int, ...] = (0,)
    exact: bool = False


def tablemend(program: str, verb: str, *options: str) -> Tool:
    """Return the tool that runs tablemend on one table."""
    def command(pair: Pair, table: Table) -> list[str]:
        return [program, verb, "--table", table.name, *table.options, *options,
                *(e.endpoint(side) for e, side in pair.sides())]

    def found(stdout: Path, stderr: Path) -> int:
        # Under the summary's heading: table, verdict, two counts of rows, and those of changes.
        report = (stderr if verb == "plan" else stdout).read_text()
        summary = re.search(r"^table +verdict .*\n(.*)", report, re.MULTILINE)
        if not summary:
            raise RuntimeError(f"tablemend printed no summary:\n{report[-2000:]}")
        return sum(int(count.replace(",", "")) for count in summary[1].split()[4:])

    return Tool(f"tablemend {verb}", command, found, _statuses(verb), exact=True)


def tablemend_on_many(program: str, verb: str, *options: str) -> Tool:
    """Return the tool that runs diff or apply on all tables whose names contain the table's."""
    def command(pair: Pair, table: Table) -> list[str]:
        return [program, verb, "--format", "jsonl", "--summary", "--include", table.name, *options,
                *(engine.endpoint(side) for engine, side in pair.sides())]

    def found(stdout: Path, _stderr: Path) -> int:
        summaries = map(json.loads, stdout.read_text().splitlines())
        return sum(summary[kind] for summary in summaries if summary["type"] == "table"
                   for kind in ("inserts", "updates", "deletes"))

    return Tool(f"tablemend {verb}", command, found, _statuses(verb), exact=True)


def plan_and_run_script(program: str, *options: str) -> Tool:
    """Return the tool that pipes the script of tablemend plan into the target's stock client."""
    plan = tablemend(program, "plan", *options)

    def command(pair: Pair, table: Table) -> list[str]:
        # The pipeline's status is the client's, as plan's is 1 whenever the tables differ.
        return ["bash", "-c", _pipe(plan.command(pair, table), pair.target.script_command(TARGET))]

    return Tool("plan and script", command, plan.found, exact=True)


def _statuses(verb: str) -> tuple[int, ...]:
    return (0,) if verb == "apply" else (0, 1)


def _pipe(*commands: list[str]) -> str:
    return " | ".join(map(shlex.join, commands))


def _pt_table_sync(mode: str) -> Tool:
    def command(pair: Pair, table: Table) -> list[str]:
        server = pair.source.server
        return ["pt-table-sync", mode, "--verbose", "--no-version-check",
                f"h={server.host},P={server.port},u={server.user},p={server.password},"
                f"D={SOURCE},t={table.name}", f"D={TARGET}"]

    def found(stdout: Path, _stderr: Path) -> int:
        # The line under "# DELETE REPLACE INSERT UPDATE".
        counts = re.search(r"^#((?: +\d+){4}) ", stdout.read_text(), re.MULTILINE)
        if not counts:
            raise RuntimeError("pt-table-sync printed no summary")
        return sum(map(int, counts[1].split()))

    return Tool("pt-table-sync", command, found, (0, 2))


def _pg_comparator(pair: Pair, table: Table) -> list[str]:
    for engine, side in pair.sides():
        engine.sql(side, "CREATE EXTENSION IF NOT EXISTS pgcmp")
    urls = [f"pgsql://{engine.address(side)}/{table.name}" for engine, side in pair.sides()]
    return ["pg_comparator", *urls]


def _sqldiff(pair: Pair, table: Table) -> list[str]:
    return ["sqldiff", "--table", table.name, pair.target.endpoint(TARGET),
            pair.source.endpoint(SOURCE)]


def _count_changes(stdout: Path, _stderr: Path) -> int:
    with stdout.open() as lines:
        return sum(line.startswith(("INSERT ", "UPDATE ", "DELETE ")) for line in lines)


def _floor(pair: Pair, table: Table) -> list[str]:
    source, target = (shlex.join(e.floor_command(side, table)) for e, side in pair.sides())
    return ["bash", "-c", f"{source} & {target} && wait $!"]


def _bulk_pipe(pair: Pair, table: Table) -> list[str]:
    return ["bash", "-o", "pipefail", "-c",
            _pipe(pair.source.export_command(table), pair.target.import_command(table))]


def on_target_alone(tool: Tool, name: str) -> Tool:
    """The same tool, with both sides on the pair's target engine."""
    return Tool(name, lambda pair, table: tool.command(Pair(pair.target, pair.target), table),
                tool.found, tool.statuses, tool.exact)


COUNT = Tool("COUNT(*)", lambda pair, table: pair.source.count_command(table))
FLOOR = Tool("floor", _floor)
BULK_PIPE = Tool("COPY, LOAD DATA", _bulk_pipe)
DUMP_AND_RESTORE = Tool(
    "dump and restore",
    lambda pair, table: ["bash", "-o", "pipefail", "-c", pair.source.copy_pipeline(table)],
)

# The peers, by the name of the pair of engines.
DIFF_PEERS = {
    "mariadb": [_pt_table_sync("--print")],
    "postgresql": [Tool("pg_comparator", _pg_comparator, _count_changes)],
    "sqlite": [Tool("sqldiff", _sqldiff, _count_changes)],
}
REPAIR_PEERS = {"mariadb": [_pt_table_sync("--execute")]}
FILL_PEERS = dict.fromkeys(DIFF_PEERS, [DUMP_AND_RESTORE])
