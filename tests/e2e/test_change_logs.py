"""What a watch learns from the change logs. Only the source is written to, so the gate reports a
row only if the log has named it, in a spelling that finds it."""

import contextlib
import functools
import secrets
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import database, pgbouncer, replication, servers
from support.background import wait_until
from support.changes import delete, insert, ordered, reported, update
from support.matrix import available
from support.pair import Pair
from support.watch import Watch

POSTGRESQL = ("postgresql", "postgresql13", "postgresql18")
BINLOG = ("mariadb", "mysql80", "mysql84", "mysql96")

POSTGRESQL_KEYS = [
    ("boolean", "true"), ("bytea", r"'\x00ff'"), ("char(5)", "'é '"), ("numeric(9,2)", "-1.5"),
    ("real", "1.1"), ("timestamptz", "'2020-02-03 04:05:06.7+02'"), ("bit(3)", "B'101'"),
    ("uuid", "'123e4567-e89b-12d3-a456-426655440000'"), ("jsonb", """'{"a": "it''s"}'"""),
    ("int[]", "'{1,2}'"), ("inet", "'1.2.3.4'"), ("interval", "'1 day'"), ("text", "'null'")]
BINLOG_KEYS = [
    ("TINYINT UNSIGNED", "255"), ("MEDIUMINT", "-5"), ("BIGINT UNSIGNED", "18446744073709551615"),
    ("DECIMAL(30, 12)", "-123456789012.00000000012"), ("FLOAT", "1.1"), ("DOUBLE", "3"),
    ("DOUBLE", "1e300"), ("TIMESTAMP(3)", "'2020-02-03 04:05:06.780'"), ("DATE", "'2020-02-29'"),
    ("DATETIME(6)", "'9999-12-31 23:59:59.000001'"), ("TIME(1)", "'-00:00:00.1'"), ("YEAR", "2020"),
    ("BIT(11)", "b'101'"), ("BINARY(4)", "x'01'"), ("ENUM('a', 'it''s')", "'it''s'"),
    ("SET('a', 'b', 'c')", "'a,c'"), ("CHAR(100)", "'😀 '"), ("VARCHAR(9) CHARSET latin1", "'€é'"),
    ("CHAR(9) CHARSET cp1251", "'я'"), ("CHAR(4) CHARSET utf16", "'😀'"), ("BIT(64)", "~0")]
MARIADB_KEYS = [("UUID", "'123e4567-e89b-12d3-a456-426655440000'"), ("INET6", "'2001:db8::'")]

# These can be part of a row's identity only in a table without a key.
POSTGRESQL_VALUES = [
    ("json", """'{"a":  1}'"""), ("xml", "'<a/>'"), ("point", "'(1.1,2)'"), ("text", "NULL"),
    ("text", "repeat(md5('a'), 9000)")]
BINLOG_VALUES = [
    ("JSON", """'{"a":  1}'"""), ("POINT", "POINT(1, 2)"), ("TEXT", "NULL"), ("BLOB", "x'00ff'")]


def on(*engines):
    return pytest.mark.parametrize("engine", [
        pytest.param(engine, marks=[pytest.mark.xdist_group(f"log-{engine}"),
                                    *[pytest.mark.complete_run] * (engine == "postgresql13")])
        for engine in available(engines)])


@pytest.fixture(scope="module")
def started():
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda engine: stack.enter_context(replication.started(engine, 1))[0])


@pytest.fixture
def logged(started, engine, tmp_path):
    """Two databases of one server, so that two readers share its log."""
    server = started(engine)
    if server.protocol == "mysql":
        server.sql("SET GLOBAL binlog_format = ROW")
    pair = Pair(database.on_server(server), database.on_server(server), tmp_path)
    yield pair
    for side in pair.sides:
        side.drop()


def fill(pair, columns="id INT PRIMARY KEY, n INT", table="t"):
    rows = [(key, key) for key in range(3)]
    pair.create(columns, rows, rows, table)


@contextlib.contextmanager
def watching(pair, **keywords):
    with Watch(pair, "--recheck", "0.1", "-v", **keywords) as watch:
        assert watch.wait_for("status")["verdict"] == "equal", str(watch)
        yield watch


def count_scans(watch):
    return watch.log.count('info: compared "')


@pytest.mark.client_library
@on(*POSTGRESQL, *BINLOG)
def test_every_type_of_key(logged, engine):
    keys = POSTGRESQL_KEYS if engine in POSTGRESQL else BINLOG_KEYS
    keys = keys + MARIADB_KEYS * (engine == "mariadb")
    for number, (declared, value) in enumerate(keys):
        logged.execute(f"CREATE TABLE t{number} (k {declared} PRIMARY KEY, n INT)",
                       f"INSERT INTO t{number} VALUES ({value}, 0)")
    with watching(logged) as watch:
        logged.source.execute(*(f"UPDATE t{number} SET n = 1" for number in range(len(keys))))
        result = watch.gate().expect(1)
    assert sorted(row["table"] for row in result.rows) == sorted(result.tables)
    assert count_scans(watch) == len(keys), watch.log


@on("postgresql", "mariadb", "mysql84")
def test_types_in_a_table_without_a_key(logged, engine):
    values = POSTGRESQL_VALUES if engine in POSTGRESQL else BINLOG_VALUES
    for number, (declared, _) in enumerate(values):
        logged.execute(f"CREATE TABLE t{number} (v {declared}, n INT)")
    with watching(logged) as watch:
        for number, (_, value) in enumerate(values):
            logged.source.execute(f"INSERT INTO t{number} VALUES ({value}, 0)")
        assert list(watch.gate().expect(1).verdicts.values()) == ["different"] * len(values)


@on("postgresql", "mariadb")
def test_a_large_backlog_is_skipped(logged, engine):
    fill(logged)
    logged.execute("CREATE TABLE filler (v TEXT)")
    if engine == "postgresql":
        logged.source.execute("SET synchronous_commit = on")
    with watching(logged, TABLEMEND_BACKLOG_BYTES="100000") as watch:
        watch.send(signal.SIGSTOP)
        logged.source.insert("filler", [(secrets.token_hex(500),) for _ in range(4000)])
        logged.source.execute("TRUNCATE filler", "DELETE FROM t WHERE id = 2")
        time.sleep(1)  # until a slot's reader asks where the log ends
        watch.send(signal.SIGCONT)
        watch.wait_for_log("warning: scanning all tables again: in the source, rows change faster")
        assert reported(watch.gate().expect(1)) == [delete(2)]


# PostgreSQL

@on(*POSTGRESQL)
def test_partitions_replica_identities_and_unlogged_tables(logged):
    logged.execute("CREATE TABLE p (id INT PRIMARY KEY, n INT) PARTITION BY RANGE (id)",
                   'CREATE TABLE "p: 1" PARTITION OF p FOR VALUES FROM (0) TO (10)',
                   "CREATE UNLOGGED TABLE u (id INT PRIMARY KEY)")
    fill(logged)
    logged.source.execute("ALTER TABLE t REPLICA IDENTITY NOTHING")
    with watching(logged) as watch:
        logged.source.execute("INSERT INTO p VALUES (1, 1)", "UPDATE t SET id = 7 WHERE id = 0",
                              "INSERT INTO u VALUES (1)")
        result = watch.gate().expect(1)
    assert reported(result) == ordered([insert(1, "p"), delete(0), insert(7), insert(1, "u")])
    assert "it is unlogged" in watch.log


@on("postgresql")
def test_a_write_while_the_table_has_another_name(logged):
    fill(logged)
    with watching(logged) as watch:
        logged.source.execute("ALTER TABLE t RENAME TO away; DELETE FROM away WHERE id = 1;"
                              " ALTER TABLE away RENAME TO t")
        assert reported(watch.gate().expect(1)) == [delete(1)]


@on("postgresql")
def test_the_slot_follows_the_writes_of_other_databases(logged):
    fill(logged)
    server = logged.source.server
    with watching(logged):
        end = server.sql("CREATE TABLE other AS SELECT generate_series(1, 1000); DROP TABLE other;"
                         " SELECT pg_logical_emit_message(true, '', '')").strip()
        wait_until(lambda: logged.source.query(
            f"SELECT bool_and(confirmed_flush_lsn >= '{end}') FROM pg_replication_slots")[0][0])


@contextlib.contextmanager
def commits_held_back(side):
    """During the block, commits are in the log and wait for a replica that never answers."""
    if side.engine == "postgresql":
        start = "ALTER SYSTEM SET synchronous_standby_names = 'nobody'; SELECT pg_reload_conf()"
        end = "ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()"
    elif side.server.name == "mariadb":
        start = ("SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC,"
                 " rpl_semi_sync_master_timeout = 1000000, rpl_semi_sync_master_enabled = ON")
        end = "SET GLOBAL rpl_semi_sync_master_enabled = OFF"
    else:
        start = ("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';"
                 " SET GLOBAL rpl_semi_sync_source_timeout = 1000000;"
                 " SET GLOBAL rpl_semi_sync_source_enabled = ON")
        end = "SET GLOBAL rpl_semi_sync_source_enabled = OFF"
    side.server.sql(start)
    try:
        yield
    finally:
        side.server.sql(end)


@on("postgresql", "mariadb", "mysql84")
def test_a_commit_that_is_logged_long_before_it_is_visible(logged):
    fill(logged)
    source = logged.source
    with watching(logged) as watch, ThreadPoolExecutor() as pool:
        with commits_held_back(source):
            if source.engine == "postgresql":
                wait_until(lambda: source.query("SHOW synchronous_standby_names") == [("nobody",)])
            write = pool.submit(source.server.sql,
                                "SET synchronous_commit = on;" * (source.engine == "postgresql")
                                + "DELETE FROM t WHERE id = 1", source.name)
            with pytest.raises(TimeoutError):
                write.result(timeout=2)
        write.result()
        assert reported(watch.gate().expect(1)) == [delete(1)]
    assert count_scans(watch) == 1


@on("postgresql")
def test_the_reader_never_becomes_a_synchronous_standby(logged):
    fill(logged)
    logged.source.server.sql("ALTER SYSTEM SET synchronous_standby_names = '*';"
                             " SELECT pg_reload_conf()")
    try:
        with watching(logged) as watch:
            assert "synchronous_standby_names" in watch.log
            assert logged.source.query("SELECT * FROM pg_stat_replication") == []
    finally:
        logged.source.server.sql("ALTER SYSTEM RESET synchronous_standby_names;"
                                 " SELECT pg_reload_conf()")


@on("postgresql")
def test_no_slot_is_left_in_a_pooled_session(logged):
    fill(logged)
    with pgbouncer.started(logged.source.server, 2) as pooler:
        with watching(logged, source=logged.source.url(port=pooler.port)) as watch:
            logged.source.execute("DELETE FROM t WHERE id = 1")
            assert reported(watch.gate().expect(1)) == [delete(1)]
        wait_until(lambda: logged.source.query("SELECT * FROM pg_replication_slots") == [])


# MySQL and MariaDB

@on(*BINLOG)
def test_minimal_compressed_and_xa_transactions_across_files(logged, engine):
    fill(logged)
    compress = ("SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10"
                if engine == "mariadb" else "SET binlog_transaction_compression = ON")
    with watching(logged) as watch:
        logged.source.execute(
            "SET binlog_row_image = MINIMAL", "UPDATE t SET n = 9 WHERE id = 0",
            "SET GLOBAL binlog_checksum = NONE", compress, "UPDATE t SET id = 5 WHERE id = 1",
            "SET GLOBAL binlog_checksum = CRC32", "FLUSH LOGS",
            "XA START 'a'", "DELETE FROM t WHERE id = 2", "XA END 'a'", "XA PREPARE 'a'",
            "XA COMMIT 'a'")
        result = watch.gate().expect(1)
    assert reported(result) == ordered([update(0, "n"), delete(1), insert(5), delete(2)])
    assert count_scans(watch) == 1, watch.log


@on("mysql84")
def test_partial_updates_of_json(logged):
    logged.execute("CREATE TABLE t (j JSON, id INT PRIMARY KEY)",
                   """INSERT INTO t VALUES ('{"a": 1, "b": "a text of some length"}', 1)""")
    with watching(logged) as watch:
        logged.source.execute("SET binlog_row_value_options = PARTIAL_JSON",
                              "UPDATE t SET j = JSON_SET(j, '$.a', 2)")
        assert reported(watch.gate().expect(1)) == [update(1, "j")]
    assert count_scans(watch) == 1


@on("mariadb", "mysql84")
def test_a_cascade_through_a_table_that_is_not_watched(logged):
    fill(logged, table="top")
    for table, parent in ("middle", "top"), ("t", "middle"):
        fill(logged, f"id INT PRIMARY KEY, n INT, FOREIGN KEY (n) REFERENCES {parent} (id)"
                     " ON DELETE CASCADE", table)
    with Watch(logged, "--recheck", "0.1", "--table", "t") as watch:
        watch.wait_for_verdict("equal")
        logged.source.execute("DELETE FROM top WHERE id = 1")
        assert reported(watch.gate().expect(1)) == [delete(1)]


@on("mariadb")
def test_a_replica_that_does_not_log_what_it_applies(logged):
    fill(logged)
    server = logged.source.server
    server.sql(f"CHANGE MASTER TO MASTER_HOST = '{server.host}', MASTER_PORT = {server.port}")
    try:
        with watching(logged) as watch:
            assert "log_slave_updates must be ON" in watch.log
    finally:
        server.sql("RESET SLAVE ALL")


@on("mariadb")
def test_a_server_that_logs_statements_by_default(logged):
    """The statement names "t", and its trigger writes to "u"."""
    fill(logged)
    fill(logged, table="u")
    logged.source.execute("CREATE TRIGGER r AFTER DELETE ON t FOR EACH ROW"
                          " DELETE FROM u WHERE id = OLD.id",
                          "SET GLOBAL binlog_format = MIXED, SESSION binlog_format = STATEMENT")
    with watching(logged) as watch:
        logged.source.execute("DELETE FROM t WHERE id = 1")
        assert "as_of" in watch.wait_for_verdict("different", differing=1)
        assert watch.log.count('info: compared "u"') == 1
        assert reported(watch.gate().expect(1)) == ordered([delete(1), delete(1, "u")])
    assert '"t", "u": binlog_format is MIXED, and must be ROW' in watch.log


@on("mysql84")
def test_an_end_of_the_log_is_not_taken_to_be_visible_after_some_time(logged):
    """The server counts a session that has set gtid_next among those that are committing."""
    fill(logged)
    fill(logged, table="u")
    with watching(logged) as watch, \
            contextlib.closing(replication.connect(logged.source)) as session:
        session.cursor().execute("SET gtid_next = ANONYMOUS")
        logged.source.execute("DELETE FROM t WHERE id = 1")
        time.sleep(2.5)
        assert not watch.confirmed

        def is_confirmed_after_a_later_commit():
            logged.execute("UPDATE u SET n = n + 1")
            return delete(1) in watch.confirmed

        wait_until(is_confirmed_after_a_later_commit)


@on("mysql84")
def test_a_filter_and_a_replica_that_does_not_log_what_it_applies(engine, tmp_path):
    settings = {"log-bin": "binlog", "binlog-ignore-db": "mysql", "log-replica-updates": "OFF"}
    server = servers.start(engine, replication.CACHE_MB, settings)
    try:
        pair = Pair(database.on_server(server), database.on_server(server), tmp_path)
        fill(pair)
        with watching(pair) as watch:
            server.sql(f"TRUNCATE {pair.target.name}.t", "mysql")
            assert reported(watch.gate().expect(1)) == [insert(key) for key in range(3)]
        assert "binlog_ignore_db" in watch.log and "log_replica_updates" not in watch.log

        pair.source.execute("TRUNCATE t", f"CHANGE REPLICATION SOURCE TO SOURCE_HOST ="
                                          f" '{server.host}', SOURCE_PORT = {server.port}")
        with watching(pair) as watch:
            assert "log_replica_updates must be ON" in watch.log
    finally:
        server.stop()
