"""A replica that a missing or duplicate row has stopped: diff names the row, and
apply --resume-replication gets the replica going again.

TABLEMEND_SOAK=200 makes test_killed_runs_harm_nothing kill that many runs in each setup.
"""

import contextlib
import functools
import os
import random
import signal
import subprocess
import time

import pytest

from support import examples, program, replication, servers
from support import tree as trees
from support.background import wait_until
from support.matrix import EXTRA_SERVERS

KILLS = int(os.environ.get("TABLEMEND_SOAK", 3))
RESUME = ["apply", "--replica", "--resume-replication"]


def on(*setups):
    """Run a test for each setup: "ENGINE [mixed] [file] [full] [parallel]"."""
    has_extras = EXTRA_SERVERS & set(servers.running())
    return pytest.mark.parametrize("setup", [
        pytest.param(setup, marks=pytest.mark.xdist_group(f"stopped-{setup.split()[0]}"))
        for setup in setups if has_extras or setup.split()[0] not in EXTRA_SERVERS])


@pytest.fixture(scope="module")
def started():
    def start(engine):
        return stack.enter_context(replication.started(engine) if engine.startswith("postgresql")
                                   else trees.started(engine))

    with contextlib.ExitStack() as stack:
        yield functools.cache(start)


@pytest.fixture
def tree(started, setup):
    engine, *words = setup.split()
    found = started(engine)
    found.start("MIXED" if "mixed" in words else "ROW", gtid="file" not in words)
    if "full" in words:
        found.primary.query("SET binlog_row_image = FULL")
    if found.primary.is_mariadb:
        found.first.query("STOP REPLICA")
        found.first.query(f"SET GLOBAL slave_parallel_threads = {4 * ('parallel' in words)}")
        found.first.query("START REPLICA")
    found.fill("shop.t", 20)
    for node in found.nodes:
        node.query("USE shop")
    return found


def write(node, *statements):
    for statement in statements:
        node.query(statement)


def is_stopped(replica):
    status = replica.status()
    return "No" in (status.get("Slave_SQL_Running"), status.get("Replica_SQL_Running"))


def stop_first(tree, damage, writes):
    write(tree.first, *damage)
    write(tree.primary, *writes)
    wait_until(lambda: is_stopped(tree.first))


def arguments(tree, *words):
    return [*words, tree.primary.url("shop"), tree.first.url("shop")]


def run(tree, *words):
    return program.run(*arguments(tree, *words))


# MySQL and MariaDB

@on("mariadb", "mysql84 full")
def test_diff_names_the_row_and_changes_nothing(tree):
    stop_first(tree, ["DELETE FROM t WHERE id = 7"], ["UPDATE t SET n = 1 WHERE id > 4"])
    before = tree.first.contents()
    for command in "diff", "apply":
        error = run(tree, command, "--replica").expect(2).stderr
        assert 'the row (id = 7) of "t" is missing' in error
        assert "--resume-replication" in error
    assert is_stopped(tree.first) and tree.first.contents() == before


@on("mariadb full parallel", "mariadb mixed file", "mysql84", "mysql84 mixed file full")
def test_a_backlog_with_many_conflicts(tree):
    """The replica below has damage of its own, which stops it once the first one runs again."""
    write(tree.primary, "CREATE TABLE u (a INT, b VARCHAR(9), mail VARCHAR(20) NOT NULL UNIQUE,"
                        " PRIMARY KEY (a, b))",
          "CREATE TABLE child (id INT PRIMARY KEY, a INT, b VARCHAR(9),"
          " FOREIGN KEY (a, b) REFERENCES u (a, b) ON DELETE CASCADE)",
          "INSERT INTO u VALUES (1, 'x', 'one'), (2, 'x', 'two')",
          "INSERT INTO child VALUES (1, 1, 'x')")
    tree.catch_up()
    write(tree.chained, "DELETE FROM t WHERE id = 9", "INSERT INTO t VALUES (52, 0, 'stray')")
    stop_first(tree, ["INSERT INTO t VALUES (50, 0, 'stray'), (51, 0, 'stray')",
                      "DELETE FROM t WHERE id IN (2, 3, 4)",
                      "INSERT INTO u VALUES (-1, 'a-b', 'stray')",
                      "UPDATE u SET mail = 'three' WHERE a = 1"],
               ["INSERT INTO t VALUES (50, 1, 'new'), (51, 1, 'new'), (52, 1, 'new')", "FLUSH LOGS",
                "BEGIN", "INSERT INTO t VALUES (60, 0, 'new')", "DELETE FROM t WHERE id IN (60, 3)",
                "UPDATE t SET n = n + 1 + LENGTH(UUID())", "COMMIT", "DELETE FROM t WHERE id = 4",
                "INSERT INTO u VALUES (-1, 'a-b', 'new')", "INSERT INTO u VALUES (3, 'x', 'three')",
                "INSERT INTO child VALUES (2, 1, 'x')"])
    assert 'the row (id = 50) of "t" is in the way' in run(tree, "diff", "--replica").stderr
    with tree.writing("shop.t", range(10, 15)):
        result = run(tree, *RESUME).expect(0)
    assert f"found the replica {tree.chained.label('shop')}" in result.stderr
    tree.assert_equal()


@on("mariadb full", "mysql84 full")
def test_a_table_without_a_key_gets_the_exact_before_image(tree):
    """The applier finds such a row only if every cell is right."""
    write(tree.primary,
          "CREATE TABLE bare (a TINYINT UNSIGNED, b BIGINT, c DECIMAL(30, 12), d FLOAT, e DOUBLE,"
          " f TIMESTAMP(3) NULL, g DATETIME(6), h DATE, i TIME(1), j YEAR, k BIT(11), l BINARY(4),"
          " m ENUM('a', 'it''s'), n SET('a', 'b', 'c'), o CHAR(9) CHARSET cp1251, p TEXT,"
          " q VARCHAR(9) CHARSET latin1, r CHAR(4) CHARSET utf16, s INT)",
          *["INSERT INTO bare VALUES (255, -9223372036854775808, -123456789012.00000000012, 1.1,"
            " 1e300, '2020-02-03 04:05:06.780', '9999-12-31 23:59:59.000001', '2020-02-29',"
            " '-00:00:00.1', 2020, b'101', x'01', 'it''s', 'a,c', 'я', '😀', '€é', '😀', NULL)"] * 3)
    tree.catch_up()
    tree.primary.query("SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"
                       if tree.primary.is_mariadb else "SET binlog_transaction_compression = ON")
    stop_first(tree, ["DELETE FROM bare LIMIT 2"], ["UPDATE bare SET s = 1"])
    assert run(tree, *RESUME).expect(0).stderr.count("is missing") == 2
    tree.assert_equal()


@on("mariadb")
def test_a_table_that_is_not_chosen_is_left_alone(tree):
    tree.fill("crm.people", 3)
    stop_first(tree, ["DELETE FROM crm.people"], ["DELETE FROM crm.people WHERE id = 1"])
    assert "--all-databases" in run(tree, *RESUME).expect(2).stderr
    assert tree.first.contents()["crm.people"] == []
    tree.run("apply", "--resume-replication").expect(0)
    tree.assert_equal()


@on("mariadb mixed")
def test_a_row_that_was_not_the_cause_comes_back(tree):
    """The message does not say that the duplicate is in the table that a trigger writes to."""
    write(tree.primary, "CREATE TABLE log (id INT PRIMARY KEY)",
          "CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW INSERT INTO log VALUES (NEW.n)")
    tree.catch_up()
    stop_first(tree, ["INSERT INTO log VALUES (5)"], ["UPDATE t SET n = 5 WHERE id = 1"])
    before = tree.first.contents()
    assert "cannot find the row" in run(tree, *RESUME).expect(2).stderr
    assert tree.first.contents() == before


@on("mariadb")
def test_what_is_refused(tree, tmp_path):
    run(tree, "apply", "--resume-replication").expect_error("--replica")
    run(tree, *RESUME, "--undo", tmp_path).expect_error("--undo")
    stop_first(tree, ["INSERT INTO t VALUES (50, 0, '')"], ["INSERT INTO t VALUES (50, 1, '')"])
    assert "--max-deletes" in run(tree, *RESUME, "--max-deletes", "0").expect(2).stderr
    run(tree, *RESUME).expect(0)
    tree.first.query("STOP REPLICA")
    assert "is stopped" in run(tree, *RESUME).expect(2).stderr
    assert is_stopped(tree.first)


@on("mariadb")
def test_the_recipe(tree, tmp_path):
    """The account has only the privileges that the recipe names."""
    look, resume = examples.in_manual()["tablemend-recipes.7: RESUME A STOPPED REPLICA"]
    write(tree.primary, "RENAME TABLE t TO orders", "CREATE OR REPLACE USER dba IDENTIFIED BY 'pw'",
          "GRANT SELECT, REPLICATION SLAVE ON *.* TO dba")
    tree.catch_up()
    for replica in tree.first, tree.chained:
        replica.query("GRANT INSERT, UPDATE, DELETE, TRIGGER, REFERENCES, REPLICA MONITOR,"
                      " BINLOG ADMIN, REPLICATION SLAVE ADMIN, REPLICATION MASTER ADMIN"
                      " ON *.* TO dba")
    stop_first(tree, ["DELETE FROM orders WHERE id = 3"], ["UPDATE orders SET n = 1"])
    shell = examples.Shell(tmp_path)
    shell.names = {f"mysql://{name}/shop": node.label("shop").replace("checker", "dba:pw")
                   for name, node in (("primary", tree.primary), ("replica", tree.first))}
    shell.run(look, 2)
    shell.run(resume, 0)
    tree.assert_equal()


@on("mariadb full")
def test_triggers_write_nothing(tree):
    write(tree.primary, "CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, n INT)",
          "CREATE TRIGGER note AFTER INSERT ON t FOR EACH ROW INSERT INTO log (n) VALUES (NEW.n)")
    tree.catch_up()
    stop_first(tree, ["DELETE FROM t WHERE id = 3"], ["UPDATE t SET n = 1"])
    run(tree, *RESUME, "--table", "t").expect(0)
    tree.assert_equal()


@on("mysql84")
def test_workers_that_fail_together(tree):
    """Often the latest error is that of a worker which has only given up."""
    tree.first.query("STOP REPLICA")
    tree.first.query("DELETE FROM t WHERE id % 3 = 0")
    write(tree.primary, *(f"UPDATE t SET n = n + 1 WHERE id = {key % 20}" for key in range(60)))
    tree.first.query("START REPLICA")
    run(tree, *RESUME).expect(0)
    tree.assert_equal()


@on("mariadb parallel", "mysql84")
def test_a_replica_that_stops_during_the_run(tree):
    tree.first.query("DELETE FROM t WHERE id % 3 = 0")
    with tree.writing("shop.t", range(20)):
        run(tree, *RESUME).expect(0)
    tree.assert_equal()


@on("mariadb", "mysql84 mixed")
def test_killed_runs_harm_nothing(tree):
    chance = random.Random(1)
    for key in range(100, 100 + KILLS):
        write(tree.first, "DELETE FROM t WHERE id IN (1, 2)",
              f"INSERT INTO t VALUES ({key}, 0, '')")
        write(tree.primary, f"INSERT INTO t VALUES ({key}, 1, 'new')",
              "UPDATE t SET n = n + LENGTH(UUID()) WHERE id IN (1, 2)")
        with subprocess.Popen([os.environ["TABLEMEND"], *arguments(tree, *RESUME)],
                              env=program.environment(), stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            time.sleep(chance.uniform(0, 0.8))
            process.send_signal(signal.SIGKILL)
        run(tree, *RESUME).expect(0)
        tree.assert_equal()


# PostgreSQL

@pytest.fixture
def live(started, setup, tmp_path):
    with contextlib.closing(replication.pair_on(started(setup), tmp_path)) as pair:
        pair.start()
        yield pair


def wait_for_error(live):
    wait_until(lambda: live.target.query("SELECT apply_error_count > 0"
                                         " FROM pg_stat_subscription_stats") == [(True,)])


def assert_resumed(live):
    live.target.query("SELECT pg_stat_reset_subscription_stats(NULL)")
    live.catch_up()
    live.assert_equal()
    wait_until(lambda: live.source.query("SELECT slot_name FROM pg_replication_slots")
               == [("feed",)])


@on("postgresql", "postgresql18")
@pytest.mark.parametrize("disables", [False, True])
def test_a_subscription_that_is_stuck(live, disables):
    live.replicate("t", "id INT PRIMARY KEY, mail TEXT UNIQUE", [(1, "one"), (2, "two")])
    live.replicate("child", "id INT PRIMARY KEY REFERENCES t ON DELETE CASCADE", [(1,)])
    live.target.query(f"ALTER SUBSCRIPTION feed SET (disable_on_error = {disables})")
    live.source.execute("INSERT INTO t VALUES (3, 'applied')")
    live.catch_up()
    live.target.execute("INSERT INTO t VALUES (9, 'stray'), (10, 'stray too')",
                        "UPDATE t SET mail = 'four' WHERE id = 1")
    live.source.execute("DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (2, 'two'), (9, 'nine')",
                        "INSERT INTO t VALUES (4, 'four')",
                        "UPDATE t SET mail = 'stray too' WHERE id = 3")
    wait_for_error(live)
    with live.unchanged(live.target):
        assert 'the row (id = 9) of "t" is in the way' in live.diff().expect(2).stderr
    result = live.apply("--resume-replication").expect(0)
    assert result.stderr.count("is in the way") == 3
    assert_resumed(live)
