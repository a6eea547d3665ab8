"""The transforms suite: one expression, one time zone rule or one mask beside the plain run."""

import os
from dataclasses import replace
from functools import partial

from bench import orders, report, tools
from bench.engines import TARGET, Pair
from bench.runner import Runner
from bench.table import Table

# Istanbul has a long history of clock changes, but none at the table's times, which begin in 2020.
CASES = {
    "expression": ("--source-expr", "customer_id=customer_id + 1"),
    "zone": ("--source-timezone", "Europe/Istanbul"),
    "mask": ("--mask", "email=email"),
}
EDIT_MODULUS = 199_999


def measure_case(runner: Runner, pair: Pair, table: Table, name: str) -> None:
    """The converted copy is a second table, which tablemend itself fills."""
    options = CASES[name]
    case = runner.edit_orders(pair, table, EDIT_MODULUS)
    copy = replace(table, name=f"{table.name}_{name}")
    both = replace(case, table=replace(table, name=f"{table.name}={copy.name}"))
    pair.target.recreate(TARGET, copy)
    runner.run(replace(tools.tablemend(runner.program, "apply", "--summary", *options), found=None,
                       exact=False), both)
    pair.target.sql(TARGET, f"UPDATE {copy.name} SET qty = qty + 1 WHERE id % {EDIT_MODULUS} = 7")
    pair.target.maintain(TARGET, copy)

    plain = tools.tablemend(runner.program, "diff")
    # The summary names both tables, so its counts cannot be read by their position.
    converting = replace(tools.tablemend(runner.program, "diff", *options),
                         found=lambda stdout, _stderr: stdout.read_text().count("\n~ "))
    runs = [(plain, case), (converting, both)]
    before, after = runner.alternate([partial(runner.run, *run) for run in runs])
    before.bytes_received, after.bytes_received = (runner.run_proxied(*run).bytes_received
                                                   for run in runs)
    report.add(case, "plain", plain.name, before)
    report.add(case, name, converting.name, after, after.seconds / before.seconds)
    if before.bytes_received and after.bytes_received:
        report.note(f"{after.bytes_received / before.bytes_received:.2f} times the bytes")
    pair.target.drop(TARGET, copy)


def measure(runner: Runner) -> None:
    os.environ.setdefault("TABLEMEND_MASK_KEY", "benchmark")
    table = orders.table(runner.rows // 2)
    report.begin(f"transforms: {table.rows:,} rows", "the time over that of the plain run")
    for pair in runner.pairs:
        for name, _ in runner.chosen(CASES):
            measure_case(runner, pair, table, name)
