"""A primary and its replica, started for the tests that need them, and a writer to disturb them."""

import contextlib
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql

from support import database, servers
from support.background import wait_until
from support.pair import Pair
from support.proxy import Proxy

CACHE_MB = 32
COLUMNS = "id INTEGER PRIMARY KEY, n INTEGER NOT NULL, note VARCHAR(40) NOT NULL"


def _for_version(name, text):
    """Adapt SQL to the server: MySQL 8.0.20 has only the words "master" and "slave"."""
    older = {"RESET BINARY LOGS AND GTIDS": "RESET MASTER", "REPLICATION SOURCE": "MASTER",
             "SOURCE": "MASTER", "REPLICA": "SLAVE", "replica": "slave"}
    for new, old in older.items() if name == "mysql80" else ():
        text = text.replace(new, old)
    return text


def _settings(name, number, relays):
    if name.startswith("postgresql"):
        return {"wal_level": "logical"}
    common = {"log-bin": "binlog", "server-id": number, "sync-binlog": 0, "binlog-format": "ROW",
              **({"log-slave-updates": "ON"} if relays else {})}
    oracle = {"enforce-gtid-consistency": "ON", _for_version(name, "replica-checkpoint-period"): 10}
    return common if name == "mariadb" else {**common, **oracle}


@contextlib.contextmanager
def started(name, count=2, relays=False):
    """Start servers that can replicate. With `relays`, they also log what they apply."""
    with contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        def start(number):
            server = servers.start(name, CACHE_MB, _settings(name, number, relays))
            stack.callback(server.stop)
            return server

        yield list(pool.map(start, range(1, count + 1)))


def pair_on(cluster, directory):
    """Return a Replicated pair on the two servers of started()."""
    kind = Subscription if cluster[0].protocol == "postgresql" else Binlog
    return kind(*cluster, directory)


class Replicated(Pair):
    """A primary (the source) and its replica (the target). The test's own writes to the target are
    not logged. Call start() before creating the first table."""

    skips_missing_rows = True

    def run(self, command, *options, replica=True, **keywords):
        return super().run(command, *["--replica"] * replica, *options, **keywords)

    def fill(self, count):
        """Make "t", and wait until the replica has it."""
        self.replicate("t", COLUMNS, [(key, 0, "first") for key in range(count)])

    def catch_up(self):
        """Wait until the replica has applied a new write, and so all before it."""
        self.source.query("UPDATE pulse SET beat = beat + 1")
        beat = self.source.query("SELECT beat FROM pulse")

        def is_applied():
            self.assert_running()
            return self.target.query("SELECT beat FROM pulse") == beat

        wait_until(is_applied)

    @contextlib.contextmanager
    def stalled(self):
        """The applier waits for a lock during the block."""
        with contextlib.closing(connect(self.target)) as session:
            session.cursor().execute("BEGIN")
            session.cursor().execute("SELECT * FROM pulse FOR UPDATE")
            self.source.query("UPDATE pulse SET beat = beat + 1")
            yield


class Binlog(Replicated):
    """A pair that uses the binary log of MySQL or MariaDB."""

    may_be_errant = False

    def __init__(self, primary, replica, directory):
        super().__init__(database.Mysql(primary), database.Mysql(replica), directory)
        self.is_mariadb = primary.name == "mariadb"
        self.target.query("SET sql_log_bin = 0")
        self.target.query(f"DROP DATABASE {self.target.name}")
        self.target.name = self.source.name
        self.target.empty()

    def start(self, gtid=True, rows=True, workers=0, channel="", delay=0):
        """Rows are logged without their unchanged columns, so that an update heals no damage."""
        self.skips_missing_rows = not rows
        self.channel = f"'{channel}'" if self.is_mariadb else f"FOR CHANNEL '{channel}'"
        for side in self.sides:
            if side.query("SELECT @@log_bin")[0][0]:
                side.query(self._sql("RESET MASTER" if self.is_mariadb
                                     else "RESET BINARY LOGS AND GTIDS"))
            if not self.is_mariadb:
                self._set_gtid_mode(side, gtid)
        for scope in "GLOBAL", "SESSION":
            self.source.query(f"SET {scope} binlog_format = {'ROW' if rows else 'STATEMENT'},"
                              f" {scope} binlog_row_image = MINIMAL")
        server = self.source.server
        options = (f"MASTER_HOST = '{server.host}', MASTER_PORT = {server.port}, MASTER_USER ="
                   f" '{server.user}', MASTER_PASSWORD = '{server.password}',"
                   f" MASTER_DELAY = {delay}")
        if self.is_mariadb:
            self.target.query("SET GLOBAL gtid_slave_pos = ''")
            self.target.query(f"SET GLOBAL slave_parallel_threads = {workers}")
            self.target.query(f"CHANGE MASTER {self.channel} TO {options},"
                              f" MASTER_USE_GTID = {'slave_pos' if gtid else 'no'}")
        else:
            self.target.query(self._sql(f"SET GLOBAL replica_parallel_workers = {workers or 1}"))
            self.target.query(self._sql(
                f"CHANGE REPLICATION SOURCE TO {options.replace('MASTER', 'SOURCE')},"
                f" GET_SOURCE_PUBLIC_KEY = 1, SOURCE_AUTO_POSITION = {int(gtid)} {self.channel}"))
        self.execute("SET sql_log_bin = 0", "CREATE TABLE pulse (id INT PRIMARY KEY, beat INT)",
                     "INSERT INTO pulse VALUES (1, 0)")
        self.source.query("SET sql_log_bin = 1")
        self.resume()
        self.catch_up()

    def replicate(self, table, columns, rows):
        self.source.create(table, columns, rows)
        self.catch_up()

    def stop(self):
        self.target.query(self._sql(f"STOP REPLICA {self.channel}"))

    def resume(self):
        self.target.query(self._sql(f"START REPLICA {self.channel}"))

    @contextlib.contextmanager
    def delayed(self, seconds):
        """The replica is configured to stay behind during the block."""
        def set_delay(delay):
            self.stop()
            self.target.query(
                f"CHANGE MASTER {self.channel} TO MASTER_DELAY = {delay}" if self.is_mariadb else
                self._sql(f"CHANGE REPLICATION SOURCE TO SOURCE_DELAY = {delay} {self.channel}"))
            self.resume()

        set_delay(seconds)
        yield
        self.assert_running()
        set_delay(0)

    def status(self):
        cursor = self.target._connection.cursor()
        cursor.execute("SHOW ALL SLAVES STATUS" if self.is_mariadb
                       else self._sql("SHOW REPLICA STATUS"))
        return dict(zip((column[0] for column in cursor.description), cursor.fetchone()))

    def assert_running(self):
        status = self.status()
        assert not status["Last_SQL_Error"] and not status["Last_IO_Error"], status
        if not self.may_be_errant:
            self._assert_nothing_errant()

    def _assert_nothing_errant(self):
        if self.is_mariadb:
            number, logged = self.target.query("SELECT @@server_id, @@gtid_binlog_state")[0]
            assert f"-{number}-" not in logged
        else:
            uuid, executed = self.target.query("SELECT @@server_uuid, @@GLOBAL.gtid_executed")[0]
            assert uuid not in executed

    def close(self):
        self.target.query("SET GLOBAL read_only = OFF")
        self.stop()
        self.target.query(f"RESET REPLICA {self.channel} ALL" if self.is_mariadb
                          else self._sql(f"RESET REPLICA ALL {self.channel}"))
        for side in self.sides:
            side.drop()

    def _sql(self, statement):
        return _for_version(self.target.server.name, statement)

    @staticmethod
    def _set_gtid_mode(side, on):
        steps = ["OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"][::1 if on else -1]
        for step in steps[steps.index(side.query("SELECT @@gtid_mode")[0][0]):]:
            side.query(f"SET GLOBAL gtid_mode = {step}")


class Subscription(Replicated):
    """A pair that uses PostgreSQL's logical replication."""

    def __init__(self, primary, replica, directory):
        super().__init__(database.Postgresql(primary), database.Postgresql(replica), directory)
        self._cleanups = contextlib.ExitStack()
        self._link = None

    def start(self, delay=0):
        """Subscribe the replica. A `delay`, in seconds, is simulated by network latency."""
        port = delay and self._cleanups.enter_context(Proxy(self.source.server, delay / 4)).port
        self.restart_workers_after("50ms")
        self.execute("CREATE TABLE pulse (id INT PRIMARY KEY, beat INT)",
                     "INSERT INTO pulse VALUES (1, 0)")
        self.source.query("CREATE PUBLICATION everything FOR TABLE pulse")
        self.source.query("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
        self.target.query(f"CREATE SUBSCRIPTION feed CONNECTION '{self.source.url(port=port)}'"
                          " PUBLICATION everything WITH (create_slot = false, copy_data = false)")

    def replicate(self, table, columns, rows, published=""):
        self.create(columns, rows, rows, table)
        self.publish(f"{table} {published}")

    def publish(self, tables):
        self.source.query(f"ALTER PUBLICATION everything ADD TABLE {tables}")
        self.target.query("ALTER SUBSCRIPTION feed REFRESH PUBLICATION WITH (copy_data = false)")
        self.catch_up()

    @contextlib.contextmanager
    def delayed(self, seconds):
        """What the source sends takes that long to arrive, during the block."""
        def connect_through(port):
            before = self.target.query("SELECT pid FROM pg_stat_subscription")
            self.target.query(f"ALTER SUBSCRIPTION feed CONNECTION '{self.source.url(port=port)}'")
            wait_until(lambda: self.target.query("SELECT pid FROM pg_stat_subscription"
                                                 " WHERE latest_end_lsn IS NOT NULL")
                       not in ([], before))
            self.catch_up()

        if not self._link:
            self._link = self._cleanups.enter_context(Proxy(self.source.server))
            connect_through(self._link.port)
        self._link.latency = seconds
        yield
        self._link.latency = 0

    def restart_workers_after(self, interval):
        self.target.query(f"ALTER SYSTEM SET wal_retrieve_retry_interval = '{interval}'")
        self.target.query("SELECT pg_reload_conf()")

    def stop(self):
        self.target.query("ALTER SUBSCRIPTION feed DISABLE")

    def resume(self):
        self.target.query("ALTER SUBSCRIPTION feed ENABLE")

    def assert_running(self):
        if self.target.server.name == "postgresql13":  # it counts no errors; catch_up() times out
            return
        assert self.target.query("SELECT apply_error_count FROM pg_stat_subscription_stats"
                                 " WHERE subname = 'feed'") == [(0,)]

    def close(self):
        self.target.query(f"ALTER SUBSCRIPTION feed CONNECTION '{self.source.url()}'")
        self.target.query("DROP SUBSCRIPTION feed")
        self._cleanups.close()
        for side in self.sides:
            side.drop()


def connect(side):
    """Another session on a database, in autocommit mode."""
    if side.engine == "postgresql":
        return side._connect(side.name)
    server = side.server
    return pymysql.connect(host=server.host, port=server.port, user=server.user,
                           password=server.password, database=side.name, autocommit=True)


class Writer:
    """Inserts, updates and deletes rows of "t" with the keys below `count` while its block runs, up
    to three in a transaction. `rows` is what it has made of them. Any error fails the block.

    A write that would stop the applier at a key in `missing` or `surplus` waits for its repair.
    """

    def __init__(self, pair, count, seed=0):
        self.rows = {row[0]: row for row in pair.source.query("SELECT * FROM t")}
        self.missing, self.surplus = set(), set()
        self.worst_stall = 0
        self.writes = 0
        self._pair = pair
        self._count = count
        self._random = random.Random(seed)

    def __enter__(self):
        self._stopping = threading.Event()
        self._pool = ThreadPoolExecutor(1)
        self._job = self._pool.submit(self._run)
        before = self.writes
        wait_until(lambda: self.writes > before or self._job.done())
        return self

    def __exit__(self, *_exception):
        self._stopping.set()
        self._pool.shutdown()
        self._job.result()

    def damage(self, count):
        """Update, delete or insert `count` random keys on a replica that has caught up."""
        keys = self._random.sample(range(self._count), count)
        present = [key for key in keys if key in self.rows]
        self.missing, self.surplus = set(present[::2]), set(keys) - set(present)
        target = self._pair.target
        target.query(f"UPDATE t SET n = n + 1000000, note = 'wrong' WHERE id IN {(-1, -2, *keys)}")
        target.query(f"DELETE FROM t WHERE id IN {(-1, -2, *self.missing)}")
        target.insert("t", [(key, 0, "surplus") for key in self.surplus])

    def _run(self):
        with contextlib.closing(connect(self._pair.source)) as source, \
                contextlib.closing(connect(self._pair.target)) as target:
            while not self._stopping.wait(0.001):
                keys = self._random.choices(range(self._count), k=self._random.randint(1, 3))
                statements = [self._write(key) for key in keys if self._is_safe(key, target)]
                start = time.monotonic()
                for statement in "BEGIN", *statements, "COMMIT":
                    source.cursor().execute(statement)
                self.worst_stall = max(self.worst_stall, time.monotonic() - start)
                self.writes += len(statements)

    def _is_safe(self, key, target):
        if key in self.surplus or (key in self.missing and not self._pair.skips_missing_rows):
            cursor = target.cursor()
            cursor.execute(f"SELECT 1 FROM t WHERE id = {key}")
            if bool(cursor.fetchall()) != (key in self.missing):
                return False
            self.missing.discard(key)
            self.surplus.discard(key)
        return True

    def _write(self, key):
        if key not in self.rows:
            self.rows[key] = (key, 0, f"note {self._random.getrandbits(30)}")
            return f"INSERT INTO t VALUES {self.rows[key]}"
        if self._random.random() < 0.25:
            del self.rows[key]
            return f"DELETE FROM t WHERE id = {key}"
        self.rows[key] = (key, self.rows[key][1] + 1, self.rows[key][2])
        return f"UPDATE t SET n = n + 1 WHERE id = {key}"
