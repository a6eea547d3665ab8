"""--replica on a replica that stays behind a source that is being written to.

TABLEMEND_LAG sets the lag in seconds, and TABLEMEND_SOAK_ROUNDS how often a test damages and repairs
the replica. Add -s to see how long the runs take.
"""

import contextlib
import os
import random
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import replication
from support.background import Background
from support.changes import delete, insert, ordered, reported, update
from support.replication import Writer
from test_replicas import WRITE, assert_repaired, clusters, on  # noqa: F401

LAG = int(os.environ.get("TABLEMEND_LAG", 2))
ROUNDS = int(os.environ.get("TABLEMEND_SOAK_ROUNDS", 1))
SEED = int(os.environ.get("TABLEMEND_SEED", 0))
KEYS = 60
ROWS = {"rows": True}
MIXED = {"rows": False}


@pytest.fixture
def live(clusters, engine, setup, tmp_path):  # noqa: F811
    """A replica without lag. On MySQL and MariaDB, {"rows": False} gives a mixed log."""
    with contextlib.closing(replication.pair_on(clusters(engine), tmp_path)) as pair:
        pair.start(**setup)
        if setup.get("rows") is False:
            pair.source.query("SET GLOBAL binlog_format = MIXED")
        yield pair


@contextlib.contextmanager
def repeating(live, *statements, pause=0.005):
    """Run the statements on the source, again and again, during the block."""
    def run():
        with contextlib.closing(replication.connect(live.source)) as session:
            while True:
                for statement in statements:
                    session.cursor().execute(statement)
                    has_begun.set()
                    time.sleep(pause)
                if is_stopping.is_set():
                    return

    has_begun, is_stopping = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(run)
        try:
            has_begun.wait(10)
            yield
        finally:
            is_stopping.set()
    job.result()


@contextlib.contextmanager
def lagging(live):
    """The replica is LAG seconds behind during the block, as another table takes writes."""
    live.source.query("UPDATE pulse SET beat = 0")
    with live.delayed(LAG), repeating(live, "UPDATE pulse SET beat = beat + 1", pause=0.05):
        yield


def timed(command, *options, **keywords):
    start = time.monotonic()
    result = command("--exclude", "pulse", *options, **keywords)
    print(f"\n{command.__name__} took {time.monotonic() - start:.1f} s: {result.verdicts}")
    return result


@on(postgresql=[{}], mariadb=[{"rows": False, "gtid": False}], mysql84=[ROWS])
def test_an_idle_table_is_repaired_without_locks(live):
    live.fill(2)
    live.target.execute("UPDATE t SET note = 'wrong' WHERE id = 0", "DELETE FROM t WHERE id = 1",
                        "INSERT INTO t VALUES (9, 0, 'surplus')")
    reader = live.source.account("secret", "SELECT ON t")
    if live.source.server.name == "mariadb":
        live.source.query(f"GRANT BINLOG MONITOR ON *.* TO {reader}")
    with lagging(live):
        result = timed(live.apply, "-vv", "-t", "t", source=live.source.url(reader, "secret"))
    assert reported(result.expect(0)) == ordered([update(0, "note"), insert(1), delete(9)])
    assert not re.search("FOR SHARE|SHARE MODE", result.stderr)
    if live.source.engine != "postgresql":
        announcement = result.stderr.index(f"deliberately delayed by {LAG} s")
        assert announcement < result.stderr.index('compared "t"')
    assert_repaired(live)


@on(postgresql=[{}], mariadb=[MIXED], mysql84=[ROWS])
def test_healthy_busy_rows_are_equal(live):
    live.fill(KEYS + 2)
    comes_and_goes = [f"DELETE FROM t WHERE id = {KEYS}",
                      f"INSERT INTO t VALUES ({KEYS}, 0, 'first')"]
    counts = f"UPDATE t SET n = n + 1 WHERE id = {KEYS + 1}"
    with (lagging(live), Writer(live, KEYS), repeating(live, *comes_and_goes, pause=0.1),
          repeating(live, counts)):
        time.sleep(LAG)
        for command in live.diff, live.apply:
            result = timed(command, "-vv").expect(0)
            assert result.verdicts["t"] == "equal" and not WRITE.search(result.stderr)
    assert_repaired(live)


@on(postgresql=[{}], mariadb=[ROWS, MIXED], mysql84=[ROWS, MIXED])
def test_damaged_busy_rows_are_repaired(live):
    live.fill(KEYS + 3)
    live.source.query("DELETE FROM t WHERE id < 15")
    live.catch_up()
    writer = Writer(live, KEYS, SEED)
    busy, missing, idle = range(KEYS, KEYS + 3)
    counts = f"UPDATE t SET n = n + 1 WHERE id IN ({busy}, {missing})"
    for _ in range(ROUNDS):
        writer.damage(KEYS // 2)
        live.target.query(f"UPDATE t SET n = n + 1, note = 'wrong' WHERE id IN ({busy}, {idle})")
        if live.skips_missing_rows:
            live.target.query(f"DELETE FROM t WHERE id = {missing}")
        with lagging(live), writer, repeating(live, counts):
            result = timed(live.apply, "--max-deletes", "all").expect(0)
        assert result.verdicts["t"] == "repaired"
        assert_repaired(live)
    print(f"{writer.writes} writes, whose worst stall was {writer.worst_stall:.3f} s")


@on(postgresql=[{}], mariadb=[MIXED], mysql84=[ROWS])
def test_a_killed_repair_leaves_replication_running(live):
    live.fill(KEYS + 1)
    writer = Writer(live, KEYS, SEED)
    choose = random.Random(SEED)
    for _ in range(ROUNDS):
        writer.damage(KEYS // 2)
        live.target.query(f"UPDATE t SET note = 'wrong' WHERE id = {KEYS}")
        with lagging(live), writer:
            for text, most in ("query: ", 200), ("query: target: UPDATE", 1):
                with Background(live, "apply", "--replica", "--max-deletes", "all") as run:
                    run.read_log_until(text, choose.randint(1, most))
                    run.send(signal.SIGKILL)
                    run.finish(killed=True)
                live.assert_running()
            timed(live.apply, "--max-deletes", "all").expect(0)
        assert_repaired(live, writer)
