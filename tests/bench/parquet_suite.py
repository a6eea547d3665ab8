"""A Parquet file against its PostgreSQL table, beside MariaDB against the same table."""

import os
from functools import partial
from pathlib import Path

from bench import orders, report, tools
from bench.engines import TARGET, Pair
from bench.runner import Runner
from bench.table import Table
from bench.tools import Tool
from support import duckdb, servers

SIZES = {"small": 1, "large": 10}  # times --rows
MODULI = {"equal": None, "some": 1999}


def against_mariadb(runner: Runner) -> None:
    os.environ["TABLEMEND_DUCKDB_LIBRARY"] = str(servers.install("duckdb") / "lib/libduckdb.so")
    report.begin("parquet: a file, and MariaDB, against PostgreSQL", "the time over MariaDB's")
    for postgresql, mariadb in (pair for pair in runner.pairs if pair.is_mixed()):
        pair = Pair(mariadb, postgresql)
        for _, factor in runner.chosen(SIZES):
            table = orders.table(runner.rows * factor)
            file = _write_file(runner, table)
            for _, modulus in runner.chosen(MODULI):
                case = runner.edit_orders(pair, table, modulus)
                timed = {"from MariaDB": tools.tablemend(runner.program, "diff"),
                         "from Parquet": _diff(runner.program, file)}
                results = runner.alternate([partial(runner.run, tool, case)
                                            for tool in timed.values()])
                for name, result in zip(timed, results):
                    report.add(case, f"{table.rows:,}, {case.differences:,} differ", name, result,
                               result.seconds / results[0].seconds)
            file.unlink()


def _write_file(runner: Runner, table: Table) -> Path:
    file = runner.data / f"{table.name}.parquet"
    columns = ", ".join(f"{name} {declared.format(timestamp='timestamp')}"
                        for name, declared in table.columns.items())
    duckdb.run(f"""
        CREATE TABLE orders ({columns});
        COPY orders FROM {duckdb.literal(table.text_file(runner.data))}
            (AUTO_DETECT false, HEADER false, DELIMITER '\t', NULL '\\N');
        COPY orders TO {duckdb.literal(file)}""")
    return file


def _diff(program: str, file: Path) -> Tool:
    return Tool("tablemend diff",
                lambda pair, _: [program, "diff", str(file), pair.target.endpoint(TARGET)],
                tools.tablemend(program, "diff").found, (0, 1), exact=True)
