"""--all-replicas and --all-databases, on a primary with two replicas and a chained one.

TABLEMEND_SOAK=200 makes test_killed_repairs_harm_nothing kill that many runs in each setup.
"""

import contextlib
import functools
import os
import random
import signal
import sqlite3
import time
import types

import pytest

from support import examples, program, servers
from support import tree as trees
from support.background import Background
from support.matrix import EXTRA_SERVERS

KILLS = int(os.environ.get("TABLEMEND_SOAK", 2))


def on(*setups):
    """Run a test with `tree`, in each setup: an engine, and words such as "mixed" or "file"."""
    has_extras = EXTRA_SERVERS & set(servers.running())
    return pytest.mark.parametrize("setup", [
        pytest.param(setup, marks=pytest.mark.xdist_group(f"tree-{setup.split()[0]}"))
        for setup in setups if has_extras or setup.split()[0] not in EXTRA_SERVERS])


@pytest.fixture(scope="module")
def started():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda engine: stack.enter_context(trees.started(engine)))


@pytest.fixture
def tree(started, setup):
    engine, *words = setup.split()
    found = started(engine)
    found.start("MIXED" if "mixed" in words else "ROW", gtid="file" not in words)
    found.fill("shop.orders", 100)
    found.fill("crm.people", 10)
    return found


def verdicts(result, tree):
    """The tables that are not equal, as {(the replica's index, table): verdict}."""
    labels = [replica.label() for replica in tree.replicas]
    return {(labels.index(entry["target"]), entry["table"]): entry["verdict"]
            for entry in result.objects if entry["type"] == "table" and entry["verdict"] != "equal"}


def damage(tree):
    tree.first.query("UPDATE shop.orders SET note = 'wrong' WHERE id IN (1, 50)")
    tree.second.query("DELETE FROM crm.people WHERE id = 3")
    tree.chained.query("UPDATE shop.orders SET note = 'other' WHERE id IN (2, 60)")
    tree.chained.query("REPLACE INTO crm.people VALUES (77, 0, 'surplus')")
    return {(0, "shop.orders"), (1, "crm.people"), (2, "shop.orders"), (2, "crm.people")}


@on("mariadb", "mariadb mixed file", "mysql84 mixed", "mysql84 file")
def test_every_replica_is_repaired_under_a_writer(tree):
    damaged = damage(tree)
    with tree.writing("shop.orders", range(5)):
        found = tree.run("diff").expect(1)
        repaired = tree.run("apply").expect(0)
    assert {place for place, verdict in verdicts(found, tree).items()} == damaged
    assert verdicts(repaired, tree) == dict.fromkeys(damaged, "repaired")
    assert f"found the replica {tree.chained.label()}, below {tree.first.label()}" in found.stderr
    order = [entry["target"] for entry in repaired.run["targets"]]
    assert order.index(tree.first.label()) < order.index(tree.chained.label())
    assert repaired.run["verdicts"] == {"equal": 2, "repaired": 4}
    tree.assert_equal()


@on("mariadb", "mysql84 mixed")
def test_killed_repairs_harm_nothing(tree):
    chance = random.Random(KILLS)
    pair = types.SimpleNamespace(source=None, target=None)
    with tree.writing("shop.orders", range(5)):
        damage(tree)
        queries = tree.run("apply", "-vv").expect(0).stderr.count("query: ")
        for _ in range(KILLS):
            damage(tree)
            with Background(pair, "apply", "--all-databases", source=tree.primary.url(),
                            target="--all-replicas") as run:
                run.read_log_until("query: ", chance.randint(queries // 4, queries * 3 // 4))
                run.send(signal.SIGKILL)
                run.finish(killed=True)
            tree.catch_up()
        tree.run("apply").expect(0)
    tree.assert_equal()


@on("mariadb", "mariadb text", "mysql84")
def test_three_replicas_cost_the_source_one_scan(tree, setup):
    rows = 24000
    tree.fill("big.t", rows, f"{'VARCHAR(12)' if 'text' in setup else 'INTEGER'} PRIMARY KEY")

    def reads(*arguments, status):
        before = tree.primary.rows_read()
        result = program.run("diff", "--format", "jsonl", *arguments).expect(status)
        return tree.primary.rows_read() - before, result

    for status in 0, 1:
        one, _ = reads("--replica", tree.primary.url("big"), tree.first.url("big"), status=status)
        three, result = reads("--all-replicas", tree.primary.url("big"), status=status)
        assert rows <= one and three <= 1.3 * one
        if status == 0:
            for number, replica in enumerate(tree.replicas):
                replica.query(f"UPDATE big.t SET n = 1 WHERE id = '{7000 * (number + 1)}'")
                replica.query(f"DELETE FROM big.t WHERE id = '{rows - 1 - number}'")
    assert {(row["target"], row["key"]["id"]) for row in result.rows} == {
        (replica.label("big"), str(key)) for number, replica in enumerate(tree.replicas)
        for key in (7000 * (number + 1), rows - 1 - number)}


@on("mariadb", "mysql84")
def test_a_replica_that_refuses_the_account_fails_alone(tree):
    tree.first.query("UPDATE crm.people SET n = 9 WHERE id = 1")
    tree.second.query("ALTER USER checker ACCOUNT LOCK")
    try:
        result = tree.run("apply").expect_error("cannot reach the replica 3", "locked")
        server = tree.second.server
        named = f"mysql://{server.user}:{server.password}@{server.host}:{server.port}/"
        assert len(tree.run("diff", "--target", named).expect(0).run["targets"]) == 3
    finally:
        tree.second.query("ALTER USER checker ACCOUNT UNLOCK")
    assert {entry["target"]: entry["verdict"] for entry in result.run["targets"]} == {
        tree.first.label(): "repaired", tree.second.label(): "failed",
        tree.chained.label(): "equal"}
    tree.assert_equal()


@on("mariadb")
def test_a_replica_that_falls_behind_holds_up_the_others_once(tree):
    for number in range(30):
        tree.fill(f"crm.t{number:02}", 1)
    pair = types.SimpleNamespace(source=None, target=None)
    with (contextlib.closing(tree.second.connect()) as blocker,
          tree.writing("shop.orders", [0]),
          Background(pair, "diff", "--max-lag", 1, "--wait", 4, "--jobs", 1,
                     source=tree.primary.url("crm"), target="--all-replicas") as run):
        run.read_log_until('compared "people"')
        blocker.cursor().execute("LOCK TABLES shop.orders READ")
        for table in "t05", "t10":
            time.sleep(1.1)  # so that the lag outgrows --max-lag
            run.read_log_until(f'compared "{table}"')
        result = run.finish().expect(2)
    assert result.stderr.count("pausing, as the replica") == 1
    assert [(entry["target"], entry["verdict"]) for entry in result.run["targets"]
            if entry["verdict"] != "equal"] == [(tree.second.label("crm"), "failed")]
    assert {entry["table"] for entry in result.objects if entry["type"] == "table"
            and entry["target"] == tree.chained.label("crm")} >= {"people", "t29"}


@on("mariadb")
def test_a_server_with_another_id_is_not_taken_for_the_replica(tree):
    tree.second.query("UPDATE crm.people SET n = 9")
    tree.second.query("SET GLOBAL server_id = 99")
    try:
        tree.run("apply").expect_error("cannot identify the replica 3")
    finally:
        tree.second.query("SET GLOBAL server_id = 3")
    assert tree.second.query("SELECT DISTINCT n FROM crm.people") == [(9,)]


@on("mariadb file")
def test_a_chained_replica_waits_for_the_one_above_it(tree):
    tree.first.query("STOP REPLICA SQL_THREAD")
    tree.primary.query("UPDATE crm.people SET n = 5")
    targets = [word for replica in (tree.chained, tree.first, tree.second)
               for word in ("--target", replica.url("crm"))]
    result = program.run("apply", "--replica", tree.primary.url("crm"), *targets).expect(2)
    assert f"{tree.chained.label('crm')}: at {tree.first.label('crm')}" in result.stderr
    assert tree.chained.query("SELECT DISTINCT n FROM crm.people") == [(0,)]


@on("mariadb")
def test_databases_and_tables_are_chosen_by_their_full_names(tree, tmp_path):
    def chosen(*options, status=0):
        return set(tree.run("diff", *options).expect(status).tables)

    tree.fill("shop.people", 3)
    assert chosen() == {"crm.people", "shop.orders", "shop.people"}
    assert chosen("-t", "shop.people") == chosen("--include", r"^shop\.p") == {"shop.people"}
    assert chosen("--exclude", r"^shop\.") == {"crm.people"}
    tree.run("diff", "-t", "people").expect_error("DATABASE.TABLE")
    tree.run("diff", "--include", "nothing").expect_error("no table is selected")

    tree.second.query("UPDATE crm.people SET note = 'x'")
    job = tmp_path / "job"
    job.write_text("[tablemend]\n[table crm.people]\nignore-columns = note\n")
    tree.run("diff", "--job", job).expect(0)
    tree.second.query("UPDATE shop.people SET note = 'x'")
    assert verdicts(tree.run("diff", "--job", job).expect(1), tree) == {
        (1, "shop.people"): "different"}


@on("mariadb")
def test_an_ignored_column_need_be_in_only_one_database(tree):
    tree.primary.query("ALTER TABLE shop.orders ADD stamp INTEGER")
    tree.catch_up()
    tree.first.query("UPDATE shop.orders SET stamp = 1")
    tree.run("apply", "--ignore-columns", "stanp").expect_error("no table has such a column")
    tree.run("apply", "--ignore-columns", "stamp").expect(0)
    assert tree.first.query("SELECT DISTINCT stamp FROM shop.orders") == [(1,)]


@on("mariadb")
def test_a_masked_column_need_be_in_only_one_database(tree):
    def diff(*options):
        return program.run("diff", "--all-databases", tree.primary.url(), tree.first.url(),
                           *options)

    tree.primary.query("ALTER TABLE shop.orders ADD card INTEGER")
    tree.catch_up()
    tree.first.query("ALTER TABLE crm.people ADD own INTEGER")
    diff("--omit-columns", "crad").expect_error("no table has such a column")
    diff("--mask", "own=null").expect_error("no table has such a column")
    diff("--mask", "card=null").expect(0)


@on("mariadb")
def test_a_database_that_one_side_lacks_is_reported(tree):
    for statement in "CREATE DATABASE moved", "RENAME TABLE crm.people TO moved.people", \
                     "DROP DATABASE crm":
        tree.second.query(statement)
    result = tree.run("diff").expect(1)
    assert verdicts(result, tree) == {(1, "crm.people"): "missing"}
    assert {(entry["name"], entry["state"], entry["target_endpoint"]) for entry in result.objects
            if entry.get("object") == "database"} == {
        ("crm", "different", tree.second.label()), ("moved", "note", tree.second.label())}
    tree.run("diff", "--exclude", "people").expect(0)
    program.run("diff", "--all-databases", "--rename", r"^crm\.=moved.", tree.primary.url(),
                tree.second.url()).expect(0)


@on("mariadb")
def test_each_replica_and_database_gets_its_own_script(tree, tmp_path):
    damage(tree)
    tree.run("plan", "-o", tmp_path / "scripts").expect(1)
    for replica in tree.replicas:
        for database in "shop", "crm":
            name = f"{replica.server.host}:{replica.server.port}+{database}.sql"
            replica.server.sql((tmp_path / "scripts" / name).read_text(), database)
    tree.assert_equal()


@on("mariadb")
def test_the_examples_of_the_manual(tree, tmp_path):
    manual = examples.in_manual()
    check, repair, plan = manual["tablemend-fleets.7"]
    job, weekly, mend = manual["tablemend-recipes.7: CHECK A FLEET EVERY WEEK"]
    shell = examples.Shell(tmp_path)
    shell.names = {"mysql://primary/": tree.primary.url()}
    tree.first.query("UPDATE shop.orders SET n = 1 WHERE id = 1")
    shell.run(check, 1)
    shell.run(repair, 0)
    tree.assert_equal()

    # The account has only the privileges that the recipe names.
    tree.primary.query("CREATE OR REPLACE USER weekly IDENTIFIED BY 'secret'")
    tree.primary.query("GRANT SELECT, REPLICA MONITOR, BINLOG MONITOR, REPLICATION MASTER ADMIN"
                       " ON *.* TO weekly")
    tree.catch_up()
    shell.variables["FLEET_PASSWORD"] = "secret"
    shell.names["mysql://checker:${FLEET_PASSWORD}@primary/"] = tree.primary.label().replace(
        "checker", "weekly:${FLEET_PASSWORD}")
    shell.write("fleet.cnf", job)
    tree.chained.query("DELETE FROM shop.orders WHERE id = 1")
    shell.run(weekly, 1)
    shell.run(mend, 0)
    tree.assert_equal()

    for name in "main", "east", "west":
        with contextlib.closing(sqlite3.connect(tmp_path / f"{name}.db")) as connection:
            connection.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)")
    shell.run(plan, 0, 0)
