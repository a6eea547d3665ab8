"""Times the gate of "tablemend watch" beside a full diff, after a steady stream of changes."""

import contextlib
import os
import random
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

from bench import engines, orders, report
from bench.engines import Pair
from bench.runner import NO_TLS, Case, Result, Runner
from bench.tools import tablemend
from support import servers

SIZES = {"small": 1, "large": 10}
LOG_SETTINGS: dict[str, servers.Settings] = {
    "postgresql": {"wal_level": "logical"},
    "mariadb": {"log-bin": "binlog", "binlog-format": "ROW", "server-id": 1, "sync-binlog": 0},
}
CACHE_MB = 1024
ROWS_PER_SECOND = 2000
BATCH_ROWS = 100
LAG_BATCHES = 4


def measure(runner: Runner) -> None:
    seconds = max(3, runner.rows // 66_666)
    report.begin(f"watch: the gate, after {seconds} seconds of {ROWS_PER_SECOND:,} changed rows a "
                 "second on each side", "the time over that of a full diff")
    diff = tablemend(runner.program, "diff")
    for usual in runner.pairs:
        if not usual.source.server:
            continue
        with _with_logs(runner, usual) as pair:
            for _, factor in runner.chosen(SIZES):
                table = orders.table(runner.rows * factor)
                runner.load_both(pair, table)
                case, label = Case(pair, table, 0), f"{table.rows:,} rows"
                [full] = runner.alternate([lambda: runner.run(diff, case)])
                gates, early_peaks = zip(*(_watch(runner, case, seconds)
                                           for _ in range(runner.runs)))
                gate = Result(statistics.median(result.seconds for result in gates),
                              max(result.peak_bytes for result in gates), 0, 0)
                report.add(case, label, diff.name, full)
                report.add(case, label, "the gate", gate, gate.seconds / full.seconds)
                report.note(f"the watch kept up without a scan; its peak memory was "
                            f"{max(early_peaks) / 1e6:.1f} MB after a third of the changes")
                runner.drop(pair, table)


@contextlib.contextmanager
def _with_logs(runner: Runner, pair: Pair) -> Iterator[Pair]:
    """The same engines on servers of their own, because a log would slow the other suites."""
    with contextlib.ExitStack() as stack:
        running = {}
        for name in {engine.name for engine in pair}:
            running[name] = servers.start(name, CACHE_MB, LOG_SETTINGS[name])
            stack.callback(running[name].stop)
        yield Pair(*(engines.create(engine.name, running, runner.data) for engine in pair))


def _watch(runner: Runner, case: Case, seconds: int) -> tuple[Result, int]:
    """Return the gate's time with the watch's peak memory, and the peak early in the stream."""
    command = tablemend(runner.program, "watch", "--recheck", "30").command(case.pair, case.table)
    errors = runner.scratch / "stderr"
    with errors.open("w") as log, subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=log, text=True,
            env=os.environ | NO_TLS) as watch:
        try:
            assert watch.stdout
            if "  equal: " not in watch.stdout.readline():
                raise RuntimeError(f"the watch did not begin as equal:\n{errors.read_text()}")
            _change_rows(case, seconds / 3)
            early_peak = _peak_bytes(watch.pid)
            _change_rows(case, seconds * 2 / 3)
            peak = _peak_bytes(watch.pid)
            start = time.perf_counter()
            watch.send_signal(signal.SIGINT)
            output = watch.stdout.read()
            status = watch.wait()
            elapsed = time.perf_counter() - start
        finally:
            watch.kill()
    if status != 0 or "scanning" in output + errors.read_text():
        raise RuntimeError(f"the watch did not keep up:\n{output}{errors.read_text()}")
    return Result(elapsed, peak, 0, 0), early_peak


def _change_rows(case: Case, seconds: float) -> None:
    """Update random rows on the source, and the same rows on the target a moment later."""
    statements = [
        f"UPDATE {case.table.name} SET qty = qty + 1 WHERE id IN "
        f"{tuple(random.sample(range(1, case.table.rows + 1), BATCH_ROWS))};\n"
        for _ in range(int(seconds * ROWS_PER_SECOND / BATCH_ROWS))]
    idle = [""] * LAG_BATCHES
    start = time.perf_counter()
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(subprocess.Popen(
            engine.script_command(side), stdin=subprocess.PIPE, text=True, bufsize=1,
            env=engine.server.client_environment() if engine.server else None))
            for engine, side in case.pair.sides()]
        for number, texts in enumerate(zip(statements + idle, idle + statements)):
            due = start + number * BATCH_ROWS / ROWS_PER_SECOND
            time.sleep(max(0.0, due - time.perf_counter()))
            for client, text in zip(clients, texts):
                assert client.stdin
                client.stdin.write(text)
    if any(client.returncode for client in clients):
        raise RuntimeError("a client could not change the rows")
    if time.perf_counter() - start > seconds * 1.1 + 1:
        report.note(f"the servers took only {seconds / (time.perf_counter() - start):.0%} of the "
                    "changes a second that were meant")


def _peak_bytes(pid: int) -> int:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kilobytes) * 1024
