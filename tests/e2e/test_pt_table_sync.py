"""contrib/pt-table-sync, between two MariaDB servers and on a tree of them."""

import contextlib
import os
import subprocess
from decimal import Decimal

import pytest

from support import contrib, replication
from support import tree as trees
from support.matrix import on
from support.pair import ID_AND_TEXT

pytestmark = pytest.mark.xdist_group("pt-table-sync")
SAME, FAILED, DIFFERED = 0, 1, 2
PASSWORD = 'hunter2 ,"#\\x@/$'


def sync(*arguments, **variables):
    result = contrib.run("pt-table-sync", "--no-version-check", *arguments, **variables)
    assert "hunter2" not in result.stdout + result.stderr, str(result)
    return result


def tables(pair, table="t"):
    return pair.source.dsn(t=table), f"P={pair.target.server.port},D={pair.target.name}"


@pytest.fixture(scope="module")
def cluster():
    with replication.started("mariadb") as servers:
        yield servers


@pytest.fixture
def two(cluster, tmp_path):
    """A database of one name on both servers, with one account. They do not replicate yet."""
    with contextlib.closing(replication.pair_on(cluster, tmp_path)) as pair:
        pair.channel = "''"
        for side in pair.sides:
            side.query(f"CREATE OR REPLACE USER syncer IDENTIFIED BY '{PASSWORD}'")
            side.query("GRANT ALL ON *.* TO syncer")
        pair.login = ["-u", "syncer", "-p", PASSWORD, "-h", "127.0.0.1"]
        pair.hosts = [f"P={side.server.port}" for side in pair.sides]
        yield pair


@on("mariadb")
def test_statuses_of_print_and_execute(pair):
    pair.plant_one_of_each()
    with pair.unchanged():
        assert ".t\n" in sync("--dry-run", "--execute", *tables(pair)).expect(SAME).stdout
        pair.script.write_text(sync("--print", *tables(pair)).expect(DIFFERED).stdout)
        sync("--execute", *tables(pair, "absent")).expect(FAILED)
    pair.replay()
    pair.assert_equal()

    pair.target.rewind()
    report = sync("--execute", "-v", "--chunk-size=1M", *tables(pair)).expect(DIFFERED).stdout
    words = report.splitlines()[-1].split()
    assert words[1:5] + words[8:] == ["1", "0", "1", "1", "2", f"{pair.source.name}.t"]
    pair.assert_equal()
    assert sync("--print", "--execute", *tables(pair)).expect(SAME).stdout == ""


@on("mariadb")
def test_options_that_narrow_and_loosen(pair):
    pair.create("id INT PRIMARY KEY, f DOUBLE, v VARCHAR(9), noise DECIMAL(9, 5)",
                [(1, 1.008, "a", 1), (2, 2, "b", 2), (3, 3, "c", 3)],
                [(1, 1.009, "a ", 0), (2, 2.5, "b", 0)])
    options = ["--execute", "--float-precision", "2", "--trim", "--where", "id < 3", *tables(pair)]
    with pair.unchanged():
        assert "DECIMAL" in sync(*options).expect(FAILED).stderr
    sync(*options, "--ignore-columns", "noise").expect(DIFFERED)
    pair.assert_target([(1, Decimal("1.009"), "a ", 0), (2, 2, "b", 0)])
    sync("--print", "-c", "id", "--where", "id < 3", *tables(pair)).expect(SAME)


@on("mariadb")
def test_column_that_the_destination_lacks_is_an_error(pair):
    pair.create(ID_AND_TEXT, [(1, "a"), (2, "b")], [(1,)], target_columns="id INT PRIMARY KEY")
    assert "lacks the column v" in sync("--print", *tables(pair)).expect(FAILED | DIFFERED).stderr


@on("mariadb")
def test_guards_and_the_options_that_lift_them(pair):
    pair.create(ID_AND_TEXT, [], [(1, "a")])
    pair.target.create("child", "id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE",
                       [(1,)])
    pair.target.execute("CREATE TRIGGER note BEFORE DELETE ON t FOR EACH ROW SET @seen = 1")
    refusal = sync("--print", *tables(pair)).expect(FAILED)
    assert "has triggers" in refusal.stderr and refusal.stdout == ""
    assert "DELETE" in sync("--print", "--nocheck-triggers", *tables(pair)).expect(DIFFERED).stdout
    for option in "--no-check-triggers", "--nocheck-child-tables":
        with pair.unchanged():
            sync("--execute", option, *tables(pair)).expect(FAILED)
    sync("--execute", "--no-check-triggers", "--nocheck-child", *tables(pair)).expect(DIFFERED)
    pair.assert_target({"t": [], "child": []})


@pytest.mark.parametrize("option", ["--no-foreign-key-checks", "--set-vars=foreign_key_checks=0"])
@on("mariadb", "mysql84")
def test_nothing_cascades_without_foreign_key_checks(pair, option):
    pair.create("id INT PRIMARY KEY", [(7,)], [], "parent")
    pair.create("id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES parent (id)", [(2, 7)],
                [(1, None)])
    pair.target.create("child", "id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE",
                       [(1,)])
    options = option, "--no-check-child-tables", *tables(pair)
    pair.script.write_text(sync("--print", *options).expect(DIFFERED).stdout)
    for repair in pair.replay, lambda: sync("--execute", *options).expect(DIFFERED):
        pair.target.execute("SET foreign_key_checks = 0", "DELETE FROM t",
                            "INSERT INTO t VALUES (1, NULL)")
        repair()
        pair.assert_target({"parent": [], "t": [(2, 7)], "child": [(1,)]})


@on("mariadb", "mysql84")
def test_variables_are_set_or_named(pair):
    pair.create("id INT PRIMARY KEY", [(1,), (2,)], [])
    result = sync("--execute", "--wait", "0", "--where", "id = @@net_read_timeout - 76",
                  "--set-vars", "net_read_timeout=77,lock_wait_timeout=999,binlog_format=ROW",
                  *tables(pair)).expect(DIFFERED)
    assert "lock_wait_timeout" in result.stderr and "binlog_format" in result.stderr
    pair.assert_target([(1,)])


@on("mariadb")
def test_pid_file(pair, tmp_path):
    pair.plant_one_of_each()
    path = tmp_path / "pid"
    for text in f"{os.getpid()}\n", "precious\n":
        path.write_text(text)
        with pair.unchanged():
            refusal = sync("--execute", "--pid", path, *tables(pair)).expect(FAILED)
        assert str(path) in refusal.stderr and path.read_text() == text

    # This stands in for tablemend, and stops the run if the file names it.
    stopper = tmp_path / "stopper"
    stopper.write_text(f'#!/bin/sh\n[ "$(cat {path})" = $PPID ] && kill $PPID && exec sleep 60\n')
    stopper.chmod(0o755)
    path.unlink()
    stopped = sync("--execute", "--pid", path, *tables(pair), TABLEMEND=str(stopper))
    assert "interrupted" in stopped.expect(FAILED).stderr and not path.exists()

    path.write_bytes(subprocess.check_output(["sh", "-c", "echo $$"]))
    assert "taking over" in sync("--execute", "--pid", path, *tables(pair)).expect(DIFFERED).stderr
    assert not path.exists()


@on("mariadb")
def test_bidirectional(pair):
    pair.create("id INT PRIMARY KEY, version INT", [(1, 9), (2, 10), (3, 0)],
                [(1, 10), (2, 9), (4, 0)])
    options = ["--bidirectional", "--conflict-column", "version", "--conflict-comparison",
               "greatest", *tables(pair)]
    with pair.unchanged():
        pair.script.write_text(sync("--print", *options).expect(DIFFERED).stdout)
    for repair in pair.replay, lambda: sync("--execute", *options).expect(DIFFERED):
        for side in pair.sides:
            side.rewind()
        repair()
        pair.assert_target([(1, 10), (2, 10), (3, 0), (4, 0)])
        pair.assert_equal()


def test_whole_servers_and_their_filters(two, tmp_path):
    for table in "t", "skipped", "tmp_1":
        two.plant_one_of_each(table)
    two.source.create("lacking", ID_AND_TEXT)
    (tmp_path / "sync.conf").write_text("# mine\nignore-tables-regex = ^tmp_  # scratch\n")
    options = ["--config", tmp_path / "sync.conf", *two.login, *two.hosts, "--execute"]

    # Every command line passes through this.
    spy = tmp_path / "spy"
    spy.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/seen\n'
                   f'exec {os.path.abspath(os.environ["TABLEMEND"])} "$@"\n')
    spy.chmod(0o755)
    logged = two.target.query("SELECT @@gtid_binlog_pos")
    result = contrib.run("pt-table-sync", *options, "--no-bin-log", "--ignore-tables",
                         f"{two.source.name}.SKIPPED", TABLEMEND=str(spy))
    assert "lacking is missing" in result.expect(FAILED | DIFFERED).stderr
    assert "hunter2" not in (tmp_path / "seen").read_text()
    assert two.target.query("SELECT @@gtid_binlog_pos") == logged
    assert [table for table in two.target.tables()
            if two.target.stored(table) == two.source.stored(table)] == ["t"]

    contrib.run("pt-table-sync", *options, "-d", two.source.name, "-t", "skipped").expect(DIFFERED)
    assert two.target.stored("skipped") == two.source.stored("skipped")
    assert two.target.query("SELECT @@gtid_binlog_pos") != logged


def test_replicas(two):
    two.start()
    two.fill(3)
    two.replicate("checksums", "db TEXT, tbl TEXT, this_crc TEXT, master_crc TEXT, this_cnt INT,"
                               " master_cnt INT", [(two.source.name, "t", "a", "a", 3, 3)])
    master, replica = two.hosts
    replicate = ["--replicate", f"{two.source.name}.checksums"]
    two.target.execute("DELETE FROM t WHERE id = 1")
    with two.unchanged():
        sync("--execute", *two.login, "-t", "t", master, replica).expect(FAILED)
        sync("--execute", *two.login, *replicate, master).expect(SAME)
        sync("--execute", *two.login, "--sync-to-master", master).expect(FAILED)

    two.target.execute("UPDATE checksums SET this_cnt = 2")
    for way in (["--sync-to-master", "--wait", "5m", "-t", "t", replica], [*replicate, master],
                ["--no-check-slave", "-t", "t", master, replica]):
        two.target.execute("DELETE FROM t WHERE id = 1")
        with two.unchanged(two.source):
            sync("--execute", *two.login, *way).expect(DIFFERED)
        assert two.target.stored("t") == two.source.stored("t")
        two.catch_up()


@pytest.fixture(scope="module")
def started_tree():
    with trees.started("mariadb") as servers:
        servers.start()
        servers.fill("shop.orders", 5)
        servers.fill("crm.people", 5)
        for statement in (
            "CREATE TABLE crm.sums (db TEXT, tbl TEXT, this_crc TEXT, source_crc TEXT,"
            " this_cnt INT, source_cnt INT)",
            "INSERT INTO crm.sums VALUES ('shop', 'orders', 'a', 'a', 5, 5),"
            " ('crm', 'people', 'a', 'a', 5, 5)",
            "CREATE TABLE crm.dsns (id SERIAL, parent_id INT, dsn TEXT)",
            *(f"INSERT INTO crm.dsns (dsn) VALUES ('h=127.0.0.1,P={replica.server.port}')"
              for replica in (servers.chained, servers.first)),
            "SET sql_log_bin = 0", "CREATE USER top IDENTIFIED BY 'hunter2'",
            "GRANT ALL ON *.* TO top", "SET sql_log_bin = 1",
        ):
            servers.primary.query(statement)
        servers.catch_up()
        yield servers


@pytest.mark.parametrize(("start", "options", "left"), [
    ("primary", "--replicate crm.sums --wait 0", []),
    ("primary", f"--replicate crm.sums -u top -p hunter2 --replica-user checker"
                f" --replica-password {trees.PASSWORD}", []),
    ("primary", "--replicate crm.sums --recursion-method dsn=t=crm.dsns", ["second"]),
    ("first", "--replicate crm.sums --sync-to-source", ["second"]),
    ("first", "--sync-to-source --wait 0 --ignore-tables sums", ["second"]),
    ("first", "--sync-to-source --recursion-method none -t orders,people", ["second", "chained"]),
], ids=["all", "accounts", "dsn-table", "checksums-below", "below", "alone"])
def test_tree(started_tree, start, options, left):
    tree = started_tree
    for replica in tree.replicas:
        replica.query("DELETE FROM shop.orders WHERE id = 1")
        replica.query("UPDATE crm.people SET n = 9")
        replica.query("UPDATE crm.sums SET this_crc = 'b'")
    right = tree.primary.contents()
    command = ("-u", "checker", "-p", trees.PASSWORD, *options.split(), "--verbose",
               f"h=127.0.0.1,P={getattr(tree, start).server.port}")
    script = sync("--print", *command).expect(DIFFERED).stdout
    assert "USE `shop`;" in script and "USE `crm`;" in script
    report = sync("--execute", *command).expect(DIFFERED).stdout
    tree.catch_up()
    assert tree.primary.contents() == right
    for name in "first", "second", "chained":
        replica = getattr(tree, name)
        for table in "shop.orders", "crm.people":
            assert (replica.contents()[table] == right[table]) == (name not in left)
        assert (f"P={replica.server.port}," in report) == (name not in left)


def test_what_has_no_equivalent_is_refused_by_name(closed_port):
    first = f"h=127.0.0.1,P={closed_port},p=hunter2,D=a,t=t"
    for arguments, word in (
        (["--replace"], "--replace"),
        (["--lock", "2"], "--lock"),
        (["--nocheck-master"], "--no-check-source"),
        (["--no-check-source"], "--no-check-source"),
        (["--set-vars", "wsrep_on=0"], "wsrep_on"),
        (["--set-vars", "time_zone='+02:00'", "--where", "id"], "time_zone"),
        (["--conflict-comparison=matches"], "--conflict-comparison"),
        (["--set-vars", "sql_mode="], "--set-vars"),
        (["--bogus=hunter2"], "--bogus"),
        (["--where", ""], "empty"),
        (["x=1"], 'DSN key "x"'),
        (["D=c;p=hunter2"], "key=value"),
    ):
        assert word in sync("--print", first, "D=b", *arguments).expect(FAILED).stderr
    assert "--print" in sync(first, "D=b").expect(FAILED).stderr
    hosts = sync("--explain-hosts", first, "D=b").expect(SAME).stdout
    assert hosts.splitlines()[1] == f"# DSN: D=b,P={closed_port},h=127.0.0.1,p=...,t=t"
