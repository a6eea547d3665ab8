"""--max-load, --run-time and --counts-only, and checkpoints that outlive changes to the tables."""

import re
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest

from support.background import Background
from support.changes import ordered, reported, update
from support.matrix import SAME, SERVERS, on
from support.pair import ID_AND_TEXT
from support.proxy import Proxy

SECONDS = 3
ROWS = [(n, "same") for n in range(3000)]


@contextmanager
def overrun_at(pair, side, pattern):
    """Give a proxy of the side, whose first request that matches lasts until the time is up, and a
    function that runs windows until one meets it. On a slow machine, that is not the first."""
    matched = threading.Event()

    def on_request(request):
        if re.search(pattern, request, re.DOTALL) and not matched.is_set():
            matched.set()
            time.sleep(SECONDS)

    def run_windows(command, *options):
        name = "source" if side is pair.source else "target"
        while not matched.is_set():
            result = command(*options, "--run-time", SECONDS, **{name: proxy.plain_url(side)})
            assert "partial" in result.expect(1).verdicts.values()
        return result

    with Proxy(side.server, on_request=on_request) as proxy:
        yield proxy, run_windows


def plant(pair, names):
    for name in names:
        pair.create(ID_AND_TEXT, ROWS, ROWS, name)
        pair.target.execute(f"UPDATE {name} SET v = 'wrong' WHERE id IN (5, 2900)")


@on(*SERVERS)
def test_next_window_goes_on_although_tables_have_changed(pair, tmp_path):
    plant(pair, ["b_dropped", "c_altered", "d_kept", "e_cut", "f_unreached"])
    checkpoint = tmp_path / "windows"
    options = "--jobs", "1", "--checkpoint", checkpoint
    with overrun_at(pair, pair.source, rb"FROM \S*e_cut\b.*GROUP BY") as (proxy, run_windows):
        first = run_windows(pair.diff, *options)
        assert first.verdicts["e_cut"] == first.verdicts["f_unreached"] == "partial"
        assert "error" not in first.stderr + first.stdout.replace('"errors":0', "")

        pair.execute("DROP TABLE b_dropped", "ALTER TABLE c_altered ADD COLUMN added INTEGER")
        plant(pair, ["a_new", "aa_new"])
        pair.target.execute("UPDATE c_altered SET added = 1 WHERE id = 7")
        requests = []
        proxy.on_request = requests.append
        second = pair.diff(*options, source=proxy.plain_url(pair.source)).expect(1)

    assert reported(second) == ordered([update(7, "added", table="c_altered"), *(
        update(key, "v", table=table) for key in (5, 2900) for table in pair.source.tables())])
    assert not [request for request in requests
                if re.search(rb"FROM \S*d_kept\b.*GROUP BY tablemend_segment|d_kept.*SHA2", request,
                             re.DOTALL)]
    assert "compared_since" in second.tables["d_kept"]
    assert "compared_since" not in second.tables["c_altered"]
    assert not checkpoint.exists()


@on("postgresql")
def test_repair_stops_between_chunks_and_is_finished_later(pair, tmp_path):
    pair.create(ID_AND_TEXT, ROWS[:40], [(n, "wrong") for n, _ in ROWS[:40]])
    options = "--jobs", "1", "--chunk-size", "10", "--checkpoint", tmp_path / "windows"
    with overrun_at(pair, pair.target, rb"UPDATE \S+ SET") as (proxy, run_windows):
        table = run_windows(pair.apply, *options).tables["t"]
        assert (table["verdict"], table["committed"]) == ("partial", 10)
        assert pair.target.query("SELECT count(*) FROM t WHERE v = 'same'") == [(10,)]
        last = pair.apply(*options, target=proxy.plain_url(pair.target)).expect(0)
    assert last.verdicts == {"t": "repaired"}
    pair.assert_equal()


@on("postgresql")
def test_resumed_repair_advances_in_a_window_that_is_too_short(pair, tmp_path):
    pair.create(ID_AND_TEXT, ROWS[:40], [(n, "wrong") for n, _ in ROWS[:40]])
    options = "--jobs", "1", "--chunk-size", "10", "--checkpoint", tmp_path / "windows"
    with overrun_at(pair, pair.target, rb"UPDATE \S+ SET") as (proxy, run_windows):
        run_windows(pair.apply, *options)
        delays = [1]
        proxy.on_request = lambda _: time.sleep(delays.pop() if delays else 0)
        pair.apply(*options, "--run-time", "1", target=proxy.plain_url(pair.target)).expect(1)
    assert pair.target.query("SELECT count(*) FROM t WHERE v = 'same'") == [(20,)]


@on("postgresql")
def test_throttle_does_not_outlast_the_window(pair):
    """The pause after the slow query would last five minutes, which counts as a hang."""
    plant(pair, ["a", "b"])
    with overrun_at(pair, pair.source, rb"pg_class") as (_, run_windows):
        result = run_windows(pair.diff, "--throttle", "1")
    assert (result.run["verdict"], result.run["verdicts"]) == ("partial", {"partial": 2})


@contextmanager
def busy(side, sessions):
    """Keep that many further sessions waiting for a lock, which counts as running."""
    lock = {"postgresql": "SELECT pg_advisory_lock(4711)",
            "mysql": f"SELECT GET_LOCK('{side.name}', 600)"}[side.engine]
    unlock = {"postgresql": "SELECT pg_advisory_unlock(4711)",
              "mysql": f"SELECT RELEASE_LOCK('{side.name}')"}[side.engine]
    side.query(lock)
    threads = [threading.Thread(target=side.server.sql, args=(lock, side.name))
               for _ in range(sessions)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        side.query(unlock)
        for thread in threads:
            thread.join()


@on(*SERVERS)
def test_run_pauses_while_a_server_is_busy(pair):
    changes = pair.plant_one_of_each()
    user = pair.source.account("secret", "SELECT ON t")
    options = "--table", "t", "--max-load", "Threads_running=24"
    source = pair.source.url(user, "secret")
    with ExitStack() as stack:
        with busy(pair.source, 25), pair.unchanged():
            while "pausing for the source" not in (
                    stopped := pair.diff(*options, "--run-time", "2", source=source)).stderr:
                pass  # the sessions have not all connected yet
            assert stopped.expect(1).verdicts == {"t": "partial"}
            run = stack.enter_context(Background(pair, "apply", *options, source=source))
            run.read_log_until("pausing for")
            run.read_log_until("hreads_running'", 6)
        assert reported(run.finish().expect(0)) == ordered(changes)


@pytest.mark.parametrize("limit", ["Nonesuch=5", "Threads_running=many", "Threads_running"])
@on(*SERVERS)
def test_wrong_load_limit_is_refused(pair, limit):
    pair.plant_one_of_each()
    pair.assert_refused("apply", "--max-load", limit, naming=["--max-load"])


def test_load_limit_needs_a_server(pair):
    pair.plant_one_of_each()
    pair.assert_refused("apply", "--max-load", "25", naming=["--max-load"])


@on(*SAME)
def test_counting_never_says_equal(pair):
    pair.create(ID_AND_TEXT, ROWS[:5], ROWS[:5], "same")
    pair.create(ID_AND_TEXT, ROWS[:5], ROWS[:3], "fewer")
    for lag in (), ("--recheck", "0.1"):
        result = pair.diff("--counts-only", *lag).expect(1)
        assert {name: (table["verdict"], table["source_rows"], table["target_rows"])
                for name, table in result.tables.items()} == {
                    "same": ("partial", 5, 5), "fewer": ("different", 5, 3)}
    filtered = pair.run("diff", "--counts-only", "--where", "id < 3").expect(1)
    assert "different" not in filtered.stdout and "only counted" in filtered.stdout
    assert result.run["verdict"] == "different"
    assert pair.diff("--counts-only", "-t", "same").expect(1).run["verdict"] == "partial"
    pair.assert_refused("apply", "--counts-only", naming=["--counts-only"])
