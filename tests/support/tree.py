"""A tree of MySQL or MariaDB servers: a primary, two replicas, and a third below the first."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pymysql

from support import program, replication
from support.background import wait_until

SYSTEM_DATABASES = ("mysql", "sys", "information_schema", "performance_schema")
PASSWORD = "all-the-same"


class Node:
    """One server of the tree. On a replica, the test's own writes are not logged."""

    def __init__(self, server, parent=None):
        self.server = server
        self.parent = parent
        self.is_mariadb = server.name == "mariadb"
        self._session = self.connect()
        self.query("SET sql_log_bin = 0")
        self.query(f"CREATE USER checker IDENTIFIED BY '{PASSWORD}'")
        self.query("GRANT ALL ON *.* TO checker")
        self.query(f"SET sql_log_bin = {int(parent is None)}")

    def connect(self, database=None):
        server = self.server
        return pymysql.connect(host=server.host, port=server.port, user=server.user,
                               password=server.password, database=database, autocommit=True)

    def query(self, statement):
        cursor = self._session.cursor()
        cursor.execute(statement)
        return list(cursor.fetchall())

    def label(self, database=""):
        """What reports call this server."""
        return f"mysql://checker@{self.server.host}:{self.server.port}/{database}"

    def url(self, database=""):
        """An endpoint with the account that all servers of the tree have."""
        return self.label(database).replace("@", f":{PASSWORD}@")

    def databases(self):
        return [name for name, in self.query("SHOW DATABASES") if name not in SYSTEM_DATABASES]

    def contents(self):
        """Each table's sorted rows, by database.table."""
        return {f"{database}.{table}": sorted(self.query(f"SELECT * FROM `{database}`.`{table}`"))
                for database in self.databases()
                for table, in self.query(f"SHOW TABLES FROM `{database}`")}

    def rows_read(self):
        """The server's own count of the rows that it has read from tables."""
        name = "Rows_read" if self.is_mariadb else "Innodb_rows_read"
        return int(self.query(f"SHOW GLOBAL STATUS LIKE '{name}'")[0][1])

    def status(self):
        cursor = self._session.cursor(pymysql.cursors.DictCursor)
        cursor.execute("SHOW REPLICA STATUS")
        return cursor.fetchone()

    def follow(self, gtid):
        server = self.parent.server
        options = (f"MASTER_HOST = '{server.host}', MASTER_PORT = {server.port},"
                   f" MASTER_USER = 'checker', MASTER_PASSWORD = '{PASSWORD}'")
        if self.is_mariadb:
            self.query("SET GLOBAL gtid_slave_pos = ''")
            self.query(f"CHANGE MASTER TO {options},"
                       f" MASTER_USE_GTID = {'slave_pos' if gtid else 'no'}")
        else:
            self.query(f"CHANGE REPLICATION SOURCE TO {options.replace('MASTER', 'SOURCE')},"
                       f" GET_SOURCE_PUBLIC_KEY = 1, SOURCE_AUTO_POSITION = {int(gtid)}")
        self.query("START REPLICA")

    def wait_for_parent(self):
        mariadb = self.is_mariadb
        log, offset, *_ = self.parent.query(
            "SHOW MASTER STATUS" if mariadb else "SHOW BINARY LOG STATUS")[0]
        wait = f"SELECT {'MASTER' if mariadb else 'SOURCE'}_POS_WAIT('{log}', {offset}, 1)"

        def has_arrived():
            self.assert_running()
            return self.query(wait)[0][0] not in (None, -1)

        wait_until(has_arrived)

    def assert_running(self):
        """Replication has no error, and the replica has logged no transaction of its own."""
        status = self.status()
        assert not status["Last_SQL_Error"] and not status["Last_IO_Error"], status
        own, logged = self.query(
            "SELECT CONCAT('-', @@server_id, '-'), @@gtid_binlog_state" if self.is_mariadb
            else "SELECT @@server_uuid, @@GLOBAL.gtid_executed")[0]
        assert own not in logged


class Tree:
    """Call start() at the beginning of each test. It removes all that an earlier test has left."""

    def __init__(self, servers):
        self.primary = Node(servers[0])
        self.first = Node(servers[1], self.primary)
        self.second = Node(servers[2], self.primary)
        self.chained = Node(servers[3], self.first)
        self.replicas = [self.first, self.second, self.chained]
        self.nodes = [self.primary, *self.replicas]
        if not self.primary.is_mariadb:
            for node, mode in itertools.product(self.nodes, ["OFF_PERMISSIVE", "ON_PERMISSIVE",
                                                             "ON"]):
                node.query(f"SET GLOBAL gtid_mode = {mode}")

    def start(self, log_format="ROW", gtid=True):
        """Rows are logged without their unchanged columns, so that an update heals no damage."""
        for replica in self.replicas:
            replica.query("STOP REPLICA")
            replica.query("RESET REPLICA ALL")
        for node in self.nodes:
            for database in node.databases():
                node.query(f"DROP DATABASE `{database}`")
            node.query("RESET MASTER" if node.is_mariadb else "RESET BINARY LOGS AND GTIDS")
            for scope in "GLOBAL", "SESSION":
                node.query(f"SET {scope} binlog_format = {log_format},"
                           f" {scope} binlog_row_image = MINIMAL")
        for replica in self.replicas:
            replica.follow(gtid)
        self.primary.query("DROP DATABASE IF EXISTS something_to_apply")
        self.catch_up()

    def fill(self, table, count, key="INTEGER PRIMARY KEY"):
        """Make database.table with the keys from 0, and wait until all replicas have it."""
        self.primary.query(f"CREATE DATABASE IF NOT EXISTS {table.split('.')[0]}")
        self.primary.query(f"CREATE TABLE {table} (id {key}, n INTEGER NOT NULL, note VARCHAR(40))")
        if count:
            rows = ",".join(f"({number}, 0, 'first')" for number in range(count))
            self.primary.query(f"INSERT INTO {table} VALUES {rows}")
        self.catch_up()

    def catch_up(self):
        for replica in self.replicas:
            replica.wait_for_parent()

    def assert_equal(self):
        self.catch_up()
        expected = self.primary.contents()
        for replica in self.replicas:
            assert replica.contents() == expected, replica.label()

    def run(self, command, *options, database=""):
        """Run tablemend on all replicas, and on all databases unless one is named."""
        return program.run(*self.arguments(command, *options, database=database))

    def arguments(self, command, *options, database=""):
        return [command, "--all-replicas", *([] if database else ["--all-databases"]),
                self.primary.url(database), "--format", "jsonl", *options]

    @contextlib.contextmanager
    def writing(self, table, keys):
        """Keep updating these keys on the primary during the block. Any error fails the block."""
        stopping = threading.Event()

        def write():
            with contextlib.closing(self.primary.connect()) as session:
                for key in itertools.cycle(keys):
                    session.cursor().execute(f"UPDATE {table} SET n = n + 1 WHERE id = {key}")
                    if stopping.wait(0.02):
                        return

        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(write)
            try:
                yield
            finally:
                stopping.set()
            job.result()


@contextlib.contextmanager
def started(name):
    """Start a Tree of "mariadb" or of MySQL 8.4 or later."""
    with replication.started(name, 4, relays=True) as servers:
        yield Tree(servers)
