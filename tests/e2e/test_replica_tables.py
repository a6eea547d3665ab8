"""Tables and accounts that need special care on a replica: no key, triggers, a schema that has
drifted, and a binary log that cannot be turned off."""

import contextlib

import pytest

from support import replication
from support.changes import delete, insert, ordered, reported
from test_replica_lag import MIXED, ROWS, lagging, live, repeating  # noqa: F401
from test_replicas import ALL, BINLOG, assert_repaired, clusters, damage_target, on  # noqa: F401


@on(postgresql=[{}], mariadb=[MIXED], mysql84=[ROWS])
def test_a_keyless_table_under_a_writer(live):  # noqa: F811
    live.replicate("t", "v INTEGER", [(1,), (1,), (2,), (10,)])
    live.target.execute("DELETE FROM t WHERE v = 1", "INSERT INTO t VALUES (2), (4)")
    with (lagging(live) if live.source.server.name == "mariadb" else contextlib.nullcontext(),
          repeating(live, "INSERT INTO t SELECT MAX(v) + 10 FROM t", pause=0.02)):
        result = live.apply("-vv", "-t", "t").expect(0)
    assert reported(result) == ordered([insert(1), insert(1), delete(2), delete(4)])
    assert "FOR SHARE" not in result.stderr and "SHARE MODE" not in result.stderr
    assert_repaired(live)


@on(*ALL)
def test_triggers_write_nothing_during_a_repair(live):  # noqa: F811
    changes = damage_target(live)
    is_postgresql = live.source.engine == "postgresql"
    live.replicate("audit", "id SERIAL PRIMARY KEY, what VARCHAR(9) NOT NULL", [])
    live.replicate("total", "id INTEGER PRIMARY KEY, n INTEGER", [(1, 0)])
    body = (f"BEGIN INSERT INTO audit VALUES ({'DEFAULT' if is_postgresql else 'NULL'}, 'written');"
            " UPDATE total SET n = n + 1;")
    if is_postgresql:
        live.execute(f"CREATE FUNCTION note() RETURNS trigger AS $$ {body} RETURN NULL; END $$"
                     " LANGUAGE plpgsql", "CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE"
                     " ON t FOR EACH ROW EXECUTE FUNCTION note()")
    for event in () if is_postgresql else ("INSERT", "UPDATE", "DELETE"):
        live.source.query(f"CREATE TRIGGER on_{event} AFTER {event} ON t FOR EACH ROW {body} END")
    live.catch_up()
    live.target.query("INSERT INTO audit VALUES (7, 'surplus')")
    result = live.apply("--max-deletes", 1).expect(0)
    assert reported(result) == ordered([*changes, delete(7, "audit")])
    live.source.query("UPDATE t SET n = 1 WHERE id = 0")
    assert_repaired(live)
    assert live.target.query("SELECT n FROM total") == [(1,)]


@pytest.mark.parametrize("command", ["apply", "plan"])
@on(*ALL)
def test_a_table_and_columns_that_the_replica_lacks(live, command):  # noqa: F811
    live.fill(3)
    live.replicate("lost", replication.COLUMNS, [(1, 2, "three")])
    live.target.execute("DROP TABLE lost", "ALTER TABLE t DROP COLUMN n")
    assert live.diff().expect(1).verdicts == {"lost": "missing", "pulse": "equal", "t": "different"}
    if command == "apply":
        live.apply("--schema").expect(0)
    elif live.source.engine == "postgresql":
        live.plan("--schema").expect_error('"lost"', "no subscription")
        return
    else:
        live.plan("--schema").expect(1)
        live.replay()
    live.source.execute("UPDATE t SET n = 5 WHERE id = 1", "INSERT INTO lost VALUES (4, 5, 'six')")
    live.catch_up()
    for table in "t", "lost":
        query = f"SELECT id, n, note FROM {table} ORDER BY id"
        assert live.target.query(query) == live.source.query(query)


def managed_account(pair):
    """Return the URL of an account on the replica that cannot set sql_log_bin."""
    status = "REPLICA MONITOR" if pair.is_mariadb else "REPLICATION CLIENT"
    user = pair.target.account("secret", "ALL ON *", f"{status}, PROCESS, REFERENCES ON *.*")
    return pair.target.url(user, "secret")


@on(*BINLOG)
def test_a_logged_repair(live):  # noqa: F811
    damage_target(live)
    url = managed_account(live)
    live.assert_refused("apply", target=url, naming=["--log-repair"])
    if live.is_mariadb:
        live.stop()
        live.target.query("CHANGE MASTER TO MASTER_USE_GTID = current_pos")
        live.resume()
        live.assert_refused("apply", "--log-repair", target=url, naming=["current_pos"])
        live.stop()
        live.target.query("CHANGE MASTER TO MASTER_USE_GTID = slave_pos")
        live.resume()
    result = live.apply("--log-repair", target=url).expect(0)
    assert "transactions that its primary lacks" in result.stderr
    live.may_be_errant = True
    live.source.query("UPDATE t SET n = 1")
    assert_repaired(live)


@on("mariadb")
def test_a_replica_without_a_log_needs_no_privilege(clusters, engine, setup, tmp_path):  # noqa: F811
    server = replication.servers.start(engine, replication.CACHE_MB, {"server-id": 3})
    try:
        with contextlib.closing(replication.Binlog(clusters(engine)[0], server, tmp_path)) as pair:
            pair.start()
            damage_target(pair)
            pair.apply(target=managed_account(pair)).expect(0)
            assert_repaired(pair)
    finally:
        server.stop()
