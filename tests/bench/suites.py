"""The list of suites, and those that use the orders table. Each prints a table of results."""

import random
from dataclasses import replace
from functools import partial
from typing import Callable, NamedTuple

from bench import (csv_suite, dependent_rows, fleet_suite, growth, many_tables, orders,
                   parquet_suite, report, shape_suites, shapes, shard_suite, tools, transform_suite,
                   trino, watch_suite,
                   wide_rows)
from bench.engines import SOURCE, TARGET, Pair
from bench.runner import Case, Result, Runner
from bench.table import Table
from bench.tools import Tool

# In 2,000,000 rows, these moduli select 11, 1,001 and 19,802 rows to edit.
FEW, SOME, MANY = 199_999, 1999, 101
MODULI = {"equal": None, "few": FEW, "some": SOME, "many": MANY}
LATENCY = 0.025


def peers(runner: Runner) -> None:
    table = orders.table(runner.rows)
    size = runner.text_size(table)
    plan = tools.tablemend(runner.program, "plan")
    report.begin(f"peers: {table.rows:,} rows, {size / 1e6:.0f} MB as text", report.OVER_TABLEMEND)
    for pair in runner.pairs:
        for _, modulus in runner.chosen(MODULI):
            timed = [*runner.builds("plan"), *runner.peers(tools.DIFF_PEERS, pair)]
            case = runner.edit_orders(pair, table, modulus)
            if pair.is_mixed():
                runner.load(pair.target, SOURCE, table)
                timed.append(tools.on_target_alone(plan, f"same, {pair.target.name} only"))
            elif not modulus and not runner.alone:
                timed.append(tools.COUNT)
            received = runner.run_proxied(plan, case).bytes_received
            results = runner.alternate([partial(runner.run, tool, case) for tool in timed])
            results[0].bytes_received = received
            report.add_all(case, f"{case.differences:,} differ", timed, results, size)
            if tools.COUNT in timed:
                report.note(f"tablemend takes {results[0].seconds / results[-1].seconds:.1f} "
                            "times as long as COUNT(*)")


def keys(runner: Runner) -> None:
    rows = runner.rows // 2
    plan = tools.tablemend(runner.program, "plan")
    integer = orders.table(rows)
    report.begin(f"keys: {rows:,} rows", "the time over that with an integer key")
    for pair in runner.pairs:
        base = runner.edit_orders(pair, integer, rows // 100)
        [result] = _time_reads(runner, [(plan, base)])
        report.add(base, orders.INTEGER.name, plan.name, result, None, runner.text_size(integer))
        for key in orders.KEYS[1:]:
            table = orders.table(rows, key)
            case = runner.edit_orders(pair, table, rows // 100)
            reference, result = _time_reads(runner, [(plan, base), (plan, case)])
            report.add(case, key.name, plan.name, result, result.seconds / reference.seconds,
                       runner.text_size(table))
            runner.drop(pair, table)


def latency(runner: Runner) -> None:
    table = orders.table(runner.rows)
    plan = tools.tablemend(runner.program, "plan")
    report.begin(f"latency: {table.rows:,} rows, through the proxy", "the time over that at 0 ms")
    for pair in runner.pairs:
        if not pair.source.server:
            continue
        case = runner.edit_orders(pair, table, SOME)
        near, far = runner.alternate(
            [partial(runner.run_proxied, plan, case, s) for s in (0, LATENCY)])
        report.add(case, "0 ms", plan.name, near)
        report.add(case, f"{LATENCY * 1000:.0f} ms", plan.name, far, far.seconds / near.seconds)
        report.note(f"{far.seconds - near.seconds:.2f} seconds slower, with {far.exchanges} "
                    "round trips over all connections")


def throttle(runner: Runner) -> None:
    table = orders.table(runner.rows // 2)
    report.begin(f"throttle: {table.rows:,} rows, --jobs 1", "the time over that at 100%")
    for pair in runner.pairs:
        case = runner.edit_orders(pair, table, SOME)
        shares = "100", "50", "25"
        plans = [tools.tablemend(runner.program, "plan", "--jobs", "1", "--throttle", share)
                 for share in shares]
        results = runner.alternate([partial(runner.run, plan, case) for plan in plans])
        for share, plan, result in zip(shares, plans, results):
            report.add(case, f"{share}%", plan.name, result, result.seconds / results[0].seconds)


def queries(runner: Runner) -> None:
    plan = tools.tablemend(runner.program, "plan", "--summary")

    def measure(label: str, case: Case) -> None:
        [result] = runner.alternate([partial(runner.run_proxied, plan, case)])
        report.add(case, label, plan.name, result)
        report.note(f"the longest query of any run took {result.longest_query:.2f} seconds")

    report.begin("queries: through the proxy", "none")
    for pair in runner.pairs:
        if not pair.source.server:
            continue
        measure("the usual table", runner.edit_orders(pair, orders.table(runner.rows), SOME))
        for label, width in wide_rows.WIDTHS.items():
            case = wide_rows.create(pair, width, runner.rows * 250)
            measure(f"rows of {label}", case)
            runner.drop(pair, case.table)


def apply(runner: Runner) -> None:
    table = orders.table(runner.rows)
    ours = runner.builds("apply")
    report.begin(f"apply: {table.rows:,} rows", report.OVER_TABLEMEND)
    for pair in runner.pairs:
        _time_repairs(runner, "1% differ", [*ours, *runner.peers(tools.REPAIR_PEERS, pair)],
                      partial(runner.edit_orders, pair, table, MANY))
        _time_repairs(runner, "target empty", [*ours, *runner.peers(tools.FILL_PEERS, pair)],
                      partial(runner.empty_target, pair, table))


def scale(runner: Runner) -> None:
    plan = tools.tablemend(runner.program, "plan")
    report.begin("scale: equal tables", "the time over that of the small table")
    for pair in runner.pairs:
        cases = [runner.edit_orders(pair, orders.table(rows), None)
                 for rows in (runner.rows, runner.rows * 10)]
        results = _time_reads(runner, [(plan, case) for case in cases])
        for case, result in zip(cases, results):
            report.add(case, f"{case.table.rows / 1e6:g}M", plan.name, result,
                       result.seconds / results[0].seconds)
            runner.drop(pair, case.table)


def memory(runner: Runner) -> None:
    plan, repair = (tools.tablemend(runner.program, verb, "--summary")
                    for verb in ("plan", "apply"))
    report.begin("memory: one run", "none")
    for pair in runner.pairs:
        for table in orders.table(runner.rows), orders.table(runner.rows * 10):
            size = f"{table.rows / 1e6:g}M"
            for state, modulus in ("equal", None), ("different", 1):
                case = runner.edit_orders(pair, table, modulus)
                report.add(case, f"{size} {state}", plan.name, runner.run(plan, case))
            case = runner.empty_target(pair, table)
            report.add(case, f"{size} empty", repair.name, runner.repair(repair, case))
            runner.drop(pair, table)


def classic(runner: Runner) -> None:
    table = orders.table(50_000)
    ids = [str(n) for n in random.Random(1).sample(range(1, table.rows + 1), 500)]
    delete = f"DELETE FROM {table.name} WHERE"
    scenarios = {
        "equal": (TARGET, f"{delete} id < 0", 0),
        "5 missing": (TARGET, f"{delete} id IN ({','.join(ids[:5])})", 5),
        "500 missing": (TARGET, f"{delete} id IN ({','.join(ids)})", 500),
        "1 changed": (TARGET, f"UPDATE {table.name} SET qty = qty + 1 WHERE id = {ids[0]}", 1),
        "11,424 missing": (TARGET, f"{delete} status = 'pending'", 11_424),
        "11,424 extra": (SOURCE, f"{delete} status = 'pending'", 11_424),
    }

    def damage(pair: Pair, side: str, statement: str, differences: int) -> Case:
        case = runner.edit_orders(pair, table, None)
        engine = pair.source if side == SOURCE else pair.target
        engine.sql(side, statement)
        engine.maintain(side, table)
        return replace(case, differences=differences)

    report.begin(f"classic: {table.rows:,} rows", report.OVER_TABLEMEND)
    for pair in runner.pairs:
        timed = [tools.tablemend(runner.program, "apply"), *runner.peers(tools.REPAIR_PEERS, pair)]
        results = [_time_repairs(runner, label, timed, partial(damage, pair, *scenario))
                   for label, scenario in scenarios.items()]
        totals = [sum(result.seconds for result in column) for column in zip(*results)]
        for tool, total in zip(timed, totals):
            report.note(f"{tool.name}: {total:.2f} seconds in all, ratio {total / totals[0]:.2f}")


def order(runner: Runner) -> None:
    plan = tools.tablemend(runner.program, "plan")
    report.begin("order: every row depends on another",
                 "the time over that of a quarter of the rows")
    for pair in runner.pairs:
        for label, dependency in dependent_rows.DEPENDENCIES.items():
            quarter = None
            for rows in runner.rows // 80, runner.rows // 20:
                case = dependent_rows.create(pair, dependency, rows)
                [result] = runner.alternate([partial(runner.run, plan, case)])
                report.add(case, f"{rows:,} {label}", plan.name, result,
                           quarter and result.seconds / quarter)
                quarter = result.seconds
                runner.drop(pair, case.table)


def tables(runner: Runner) -> None:
    count = runner.rows // 1000
    prefix = Table("small")
    timed = [tools.tablemend_on_many(runner.program, verb) for verb in ("diff", "apply")]

    def job(tool: Tool, case: Case) -> Result:
        case.pair.target.run_all(TARGET, many_tables.damage(prefix.name, case.differences))
        return runner.run(tool, case)

    report.begin(f"tables: {count:,} tables of {many_tables.ROWS} rows", "none")
    for pair in runner.pairs:
        try:
            for engine, side in pair.sides():
                engine.run_all(side, many_tables.create(prefix.name, count))
            for damaged in 0, max(count // 100, 1), count:
                case = Case(pair, prefix, damaged)
                results = runner.alternate([partial(job, tool, case) for tool in timed])
                for tool, result in zip(timed, results):
                    report.add(case, f"{damaged:,} differ", tool.name, result)
        finally:
            for engine, side in pair.sides():
                engine.run_all(side, many_tables.drop(prefix.name, count))


def lakehouse(runner: Runner) -> None:
    for pair in runner.pairs:
        if str(pair) == "postgresql":
            trino.measure(runner, pair.source)


def _time_reads(runner: Runner, jobs: list[tuple[Tool, Case]]) -> list[Result]:
    """Time tools that only read. A first run, untimed, counts the bytes and warms the caches."""
    counted = [runner.run_proxied(*job) for job in jobs]
    timed = runner.alternate([partial(runner.run, *job) for job in jobs])
    return [replace(t, bytes_received=c.bytes_received) for t, c in zip(timed, counted)]


def _time_repairs(runner: Runner, label: str, timed: list[Tool],
                  prepare: Callable[[], Case]) -> list[Result]:
    """Time and print tools that repair, with the damage done afresh before each run."""
    cases = []

    def job(tool: Tool) -> Result:
        cases.append(prepare())
        return runner.repair(tool, cases[-1])

    results = runner.alternate([partial(job, tool) for tool in timed])
    report.add_all(cases[0], label, timed, results)
    return results


class Suite(NamedTuple):
    run: Callable[[Runner], None]
    cases: tuple[str, ...] = ()


SUITES = {
    "fleet": Suite(fleet_suite.measure, (*fleet_suite.DAMAGED_ROWS,)),
    "csv": Suite(csv_suite.against_copy, (*csv_suite.SIZES,)),
    "shards": Suite(shard_suite.measure, (*shard_suite.LAYOUTS, *shard_suite.PLACES)),
    "parquet": Suite(parquet_suite.against_mariadb, (*parquet_suite.SIZES, *parquet_suite.MODULI)),
    "transforms": Suite(transform_suite.measure, (*transform_suite.CASES,)),
    "peers": Suite(peers, (*MODULI,)),
    "shapes": Suite(shape_suites.all_shapes, (*shapes.SHAPES, *shapes.STATES)),
    "json": Suite(shape_suites.json),
    "wal": Suite(shape_suites.wal, (*shapes.STATES,)),
    "where": Suite(shape_suites.where, (*shape_suites.WHERE_COLUMNS,)),
    "fill": Suite(shape_suites.fill, shape_suites.FILL_SOURCES),
    "watch": Suite(watch_suite.measure, (*watch_suite.SIZES,)),
    "growth": Suite(growth.measure, (*growth.CASES,)),
    **{run.__name__: Suite(run) for run in (keys, latency, throttle, queries, apply, scale, memory,
                                            classic, order, tables, lakehouse)},
}
