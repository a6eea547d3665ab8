"""No foreign key's action reaches a row that starts to refer to its parent after the probe."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import undo
from support.background import wait_until
from support.matrix import SAME, SERVERS, cases, on
from support.order import assert_repairs, build, reference
from support.proxy import CHUNK_BEGINS, Proxy

PARENT = "id INTEGER PRIMARY KEY, code INTEGER NOT NULL UNIQUE"
LATE = "INSERT INTO child VALUES (20)"

# The action, and the source's parents. The target's are (1, 10) and (2, 20).
ACTIONS = {"ON DELETE CASCADE": [(1, 10)], "ON UPDATE SET NULL": [(1, 10), (2, 21)]}


def build_parent_and_child(pair, action="ON DELETE CASCADE"):
    pair.create(PARENT, ACTIONS[action], [(1, 10), (2, 20)], "p")
    pair.target.create("child", f"code INTEGER, {reference('code', 'p (code)', action)}", [(10,)])


def apply_with_late_row(pair, statement, *options):
    """Run the statement just before the first chunk begins."""
    pending = [statement]

    def on_request(request):
        if pending and CHUNK_BEGINS.search(request):
            pair.target.execute(pending.pop())

    with Proxy(pair.target.server, on_request=on_request) as proxy:
        return pair.apply(*options, target=proxy.plain_url(pair.target))


def assert_stale(pair, run):
    with pair.unchanged(pair.target):
        client = run()
    assert client.returncode != 0 and "stale" in client.stderr, client.stderr


@on(*SERVERS, "mysql84")
@pytest.mark.parametrize("action", ACTIONS)
def test_apply_checks_for_late_rows(pair, action):
    build_parent_and_child(pair, action)
    apply_with_late_row(pair, LATE).expect_error("child", "id = 2", "--cascade")
    pair.assert_target({"p": [(1, 10), (2, 20)], "child": [(10,), (20,)]})


@on("postgresql")
def test_cascade_option_covers_a_late_row(pair):
    build_parent_and_child(pair)
    apply_with_late_row(pair, LATE, "--cascade").expect(0)
    pair.assert_target({"p": [(1, 10)], "child": [(10,)]})


@on(*SAME, "mysql96")
@pytest.mark.parametrize("action", ACTIONS)
def test_script_goes_stale(pair, action):
    build_parent_and_child(pair, action)
    pair.plan().expect(1)
    pair.target.execute(LATE)
    assert_stale(pair, lambda: pair.target.replay(pair.script))


@on(*SERVERS)
@pytest.mark.parametrize("command", ["plan", "apply"])
def test_row_that_commits_while_the_chunk_waits(pair, command):
    waiting = {
        "postgresql": "SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))",
        "mysql": "SELECT 1 FROM information_schema.processlist WHERE db = DATABASE()"
                 " AND id <> CONNECTION_ID() AND info REGEXP '^(SET @tablemend_locked|DELETE)'",
    }[pair.target.engine]
    build_parent_and_child(pair)
    pair.plan().expect(1)
    pair.target.execute("BEGIN", LATE)
    with ThreadPoolExecutor() as threads:
        run = (threads.submit(pair.apply) if command == "apply"
               else threads.submit(pair.target.replay, pair.script))
        wait_until(lambda: run.done() or pair.target.query(waiting))
        pair.target.execute("COMMIT")
    assert ("--cascade" if command == "apply" else "stale") in run.result().stderr
    assert "timeout" not in run.result().stderr
    pair.assert_target({"p": [(1, 10), (2, 20)], "child": [(10,), (20,)]})


@on("mariadb")
def test_row_that_is_inserted_again_keeps_a_late_child(pair):
    build(pair, {"p": ("id INTEGER PRIMARY KEY, v ENUM('a', 'b') NOT NULL UNIQUE",
                       [(1, "a"), (2, "b")], [(1, "b"), (2, "a")])})
    pair.target.create("child", f"p INTEGER, {reference('p', 'p (id)', 'ON DELETE CASCADE')}")
    result = apply_with_late_row(pair, "INSERT INTO child VALUES (1), (2)", "--cascade")
    result.expect(0)
    pair.assert_target({"p": [(1, "a"), (2, "b")], "child": [(1,), (2,)]})


@cases({"cascade": (SAME, "ON UPDATE CASCADE"), "set null": (["sqlite"], "ON UPDATE SET NULL")})
def test_undo_of_an_update_spares_newer_children(pair, case):
    pair.create(PARENT, [(2, 20)], [(2, 19)], "p")
    pair.target.create("child", f"code INTEGER, {reference('code', 'p (code)', case[0])}")
    damaged = pair.target.snapshot()
    pair.apply("--undo", undo.directory(pair)).expect(0)
    pair.target.execute(LATE)
    assert_stale(pair, lambda: undo.attempt(pair))
    pair.target.execute("DELETE FROM child")
    undo.assert_restores(pair, damaged)


def test_new_spelling_that_the_foreign_key_ignores_is_no_cascade(pair):
    parent = "id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE UNIQUE"
    child = f"name TEXT, {reference('name', 'p (name)', 'ON UPDATE SET NULL')}"
    build(pair, {"p": (parent, [(1, "Ant")], [(1, "ant")]), "c": (child, [("ant",)], [("ant",)])})
    assert_repairs(pair)


@cases({"keyed": ([*SAME, "mysql96"], "PRIMARY KEY", 9), "keyless": (["sqlite"], "UNIQUE", 1002)})
def test_chunks_own_rows_are_told_from_late_ones(pair, case):
    key, length = case
    columns = (f"a VARCHAR(9), b INTEGER, boss INTEGER, {key} (a, b), "
               + reference("a, boss", "t (a, b)", "ON DELETE CASCADE"))
    chain = [("x", b, b - 1 or None) for b in range(1, length)]
    build(pair, {"t": (columns, chain[:1], chain)})
    pair.plan().expect(1)
    pair.target.execute(f"INSERT INTO t VALUES ('x', 0, {length - 2})")
    assert_stale(pair, lambda: pair.target.replay(pair.script))
    pair.target.execute("DELETE FROM t WHERE b = 0")
    undo.assert_round_trip(pair)
