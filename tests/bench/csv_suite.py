"""A CSV file against its PostgreSQL table, beside loading it into a scratch table."""

from functools import partial
from pathlib import Path

from bench import orders, report, tools
from bench.engines import SOURCE, Pair
from bench.runner import Case, Runner
from bench.table import Table
from bench.tools import Tool

SIZES = {"small": 1, "large": 10}  # times --rows


def against_copy(runner: Runner) -> None:
    report.begin("csv: a file that equals its table", report.OVER_TABLEMEND)
    for pair in runner.pairs:
        if str(pair) != "postgresql":
            continue
        for _, factor in runner.chosen(SIZES):
            table = orders.table(runner.rows * factor)
            file = runner.data / f"{table.name}.csv"
            runner.load(pair.source, SOURCE, table)
            pair.source.sql(SOURCE, f"\\copy {table.name} TO '{file}' (FORMAT csv, HEADER)")
            timed = [_diff(runner.program, file), *([] if runner.alone else [_copy_except(file)])]
            case = Case(pair, table, 0)
            results = runner.alternate([partial(runner.run, tool, case) for tool in timed])
            report.add_all(case, f"{table.rows:,} rows", timed, results)
            file.unlink()


def _diff(program: str, file: Path) -> Tool:
    return Tool("tablemend diff",
                lambda pair, _: [program, "diff", str(file), pair.source.endpoint(SOURCE)],
                tools.tablemend(program, "diff").found, exact=True)


def _copy_except(file: Path) -> Tool:
    def command(pair: Pair, table: Table) -> list[str]:
        statements = [f"CREATE TEMPORARY TABLE scratch (LIKE {table.name})",
                      f"\\copy scratch FROM '{file}' (FORMAT csv, HEADER)",
                      f"TABLE scratch EXCEPT TABLE {table.name}",
                      f"TABLE {table.name} EXCEPT TABLE scratch"]
        return [*pair.source.script_command(SOURCE), *(f"--command={s}" for s in statements)]

    return Tool("COPY and EXCEPT", command, lambda stdout, _: len(stdout.read_text().splitlines()))
