"""A scratch database on each engine, filled and read without tablemend's help.

The sessions here are set up so that all engines take the same SQL: "names" in double quotes,
no backslash escapes, times in UTC.
"""

import re
import secrets
import sqlite3
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlencode

import psycopg2
import pymysql

from support.normalize import normalized
from support.program import HANG_SECONDS, environment

ENGINES = ("sqlite", "postgresql", "mysql")

# What {name} stands for in a column list, on each of ENGINES.
TYPES = {
    "text": ("TEXT", "text", "LONGTEXT"),
    "binary": ("BLOB", "bytea", "LONGBLOB"),
    "short_binary": ("BLOB", "bytea", "VARBINARY(40)"),
    "float": ("REAL", "real", "FLOAT"),
    "double": ("DOUBLE", "double precision", "DOUBLE"),
    "timestamp": ("DATETIME", "timestamp(6)", "DATETIME(6)"),
    "timestamp_3": ("DATETIME", "timestamp(3)", "DATETIME(3)"),
    "instant": ("TIMESTAMP", "timestamptz", "TIMESTAMP(6) NULL"),
    "time": ("TIME", "time(6)", "TIME(6)"),
    "json": ("JSON", "jsonb", "JSON"),
    "uuid": ("TEXT", "uuid", "CHAR(36)"),
    "exact_text": ("TEXT", 'text COLLATE "C"', "VARCHAR(100) COLLATE utf8mb4_bin"),
    "linguistic_text": ("TEXT COLLATE NOCASE", 'text COLLATE "en-x-icu"',
                        "VARCHAR(100) COLLATE utf8mb4_unicode_ci"),
}


@dataclass(frozen=True)
class Sql:
    """An expression to insert as it stands."""

    text: str


def quoted(name):
    """Return an identifier in double quotes."""
    return '"' + name.replace('"', '""') + '"'


class Database:
    """What the engines share. Every write is recorded, so that rewind() can repeat it."""

    engine: str
    server = None

    def __init__(self):
        self._history = []

    def execute(self, *statements):
        """Run statements, and record them for rewind()."""
        for statement in statements:
            self._write(statement, ())

    def create(self, table, columns, rows=()):
        """Create and fill a table. `columns` may use the placeholders of TYPES."""
        types = {name: spellings[ENGINES.index(self.engine)] for name, spellings in TYPES.items()}
        columns = re.sub(r"\{(\w+)\}", lambda match: types[match[1]], columns)
        self.execute(f"CREATE TABLE {quoted(table)} ({columns})")
        self.insert(table, rows)

    def insert(self, table, rows, columns=None):
        rows = list(rows)
        head = f"INSERT INTO {quoted(table)} {f'({columns})' if columns else ''} VALUES "
        for start in range(0, len(rows), 500):
            bound = []
            tuples = (", ".join(self._expression(value, bound) for value in row)
                      for row in rows[start:start + 500])
            self._write(head + ", ".join(f"({values})" for values in tuples), bound)

    def empty(self):
        """Drop all objects, and forget the recorded statements."""
        self._history = []
        self._drop_everything()

    def rewind(self):
        """Undo what tablemend or a script did, by dropping everything and repeating the recorded
        statements."""
        self._drop_everything()
        for statement, bound in self._history:
            self.query(statement, bound)

    def query(self, statement, bound=()):
        """Run a statement without recording it, and return its rows."""
        cursor = self._connection.cursor()
        cursor.execute(statement, *([bound] if bound else []))
        return list(cursor.fetchall()) if cursor.description else []

    def stored(self, table):
        """The multiset of a table's rows, in a form that keeps every bit. For one engine only."""
        return Counter(tuple(map(self._exact, row))
                       for row in self._select(table, self.columns(table), self._stored_form))

    def values(self, table):
        """The multiset of a table's rows, in a form that compares across engines."""
        columns = self.columns(table)
        return Counter(
            tuple(normalized(declared, bytes(cell) if isinstance(cell, memoryview) else cell)
                  for (_, declared), cell in zip(columns, row))
            for row in self._select(table, columns, self._portable_form))

    def snapshot(self):
        """Return the exact rows of every table, by the table's name."""
        return {table: self.stored(table) for table in self.tables()}

    def replay(self, script, *options, awkward=False):
        """Run a script in the stock client. An `awkward` session has unhelpful defaults."""
        command, variables = self._client(script, awkward)
        with open(script, "rb") as lines:
            return subprocess.run(
                [*command, *options], stdin=lines, capture_output=True, text=True,
                errors="replace", cwd=Path(script).parent, env=environment(**variables),
                timeout=HANG_SECONDS)

    def _write(self, statement, bound):
        self.query(statement, bound)
        self._history.append((statement, bound))

    def _select(self, table, columns, form):
        cells = ", ".join(form(quoted(name), declared) for name, declared in columns)
        return self.query(f"SELECT {cells} FROM {quoted(table)}")

    def _expression(self, value, _bound):
        if value is None:
            return "NULL"
        if isinstance(value, Sql):
            return value.text
        if isinstance(value, bytes):
            return self._binary_literal.format(value.hex())
        if isinstance(value, (bool, int)):
            return str(value)
        return "'" + str(value).replace("'", "''") + "'"

    @staticmethod
    def _exact(cell):
        return bytes(cell) if isinstance(cell, memoryview) else cell


class Sqlite(Database):
    engine = "sqlite"

    def __init__(self, path):
        super().__init__()
        self.path = path
        self._connect()

    def url(self):
        return str(self.path)

    def tables(self):
        return [name for name, in self.query(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")]

    def columns(self, table):
        return self.query("SELECT name, type FROM pragma_table_xinfo(?)", [table])

    def drop(self):
        self._connection.close()
        self.path.unlink()

    def _connect(self):
        self.path.touch()
        self._connection = sqlite3.connect(self.path, isolation_level=None,
                                           check_same_thread=False)
        self._connection.text_factory = lambda text: text.decode(errors="surrogateescape")
        self.query("PRAGMA synchronous = OFF")

    def _drop_everything(self):
        self.drop()
        self._connect()

    def _expression(self, value, bound):
        # Bound rather than spelled, as SQLite misreads some floating-point literals.
        if isinstance(value, Sql):
            return value.text
        native = value is None or isinstance(value, (int, float, str, bytes))
        bound.append(value if native else str(value))
        return "?"

    def _stored_form(self, column, _declared):
        return column

    _portable_form = _stored_form

    @staticmethod
    def _exact(cell):
        return ("real", cell.hex()) if isinstance(cell, float) else cell

    def _client(self, _script, _awkward):
        return ["sqlite3", "-init", "/dev/null", str(self.path)], {}


class ServerDatabase(Database):
    def __init__(self, server):
        super().__init__()
        self.server = server
        self.name = f"test_{secrets.token_hex(6)}"
        self._accounts = []

    def url(self, user=None, password=None, port=None, host=None, database=None, **parameters):
        """The superuser's URL, but for the arguments. A password of "" is left out."""
        server = self.server
        login = [user or server.user, server.password if password is None else password]
        login = ":".join(quote(part, safe="") for part in login if part)
        parameters = {**self._url_defaults, **parameters}
        query = "?" + urlencode(parameters, quote_via=quote) if parameters else ""
        return (f"{self.engine}://{login}@{host or server.host}:{port or server.port}"
                f"/{database or self.name}{query}")

    def account(self, password, *grants, certificate=False):
        """Make a user with `grants` such as "SELECT ON t", until the database is emptied."""
        user = f"user_{secrets.token_hex(6)}"
        self.query(self._create_user(user, self._expression(password, None), certificate))
        self._accounts.append(user)
        for grant in grants:
            self.query(f"GRANT {grant} TO {user}")
        return user

    def empty(self):
        super().empty()
        while self._accounts:
            self.query(f"DROP USER {self._accounts.pop()}")


class Postgresql(ServerDatabase):
    engine = "postgresql"
    _binary_literal = r"'\x{}'"
    _url_defaults = {"sslmode": "disable"}

    def __init__(self, server, encoding=None):
        super().__init__(server)
        options = f"TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'" if encoding else ""
        self._administer(f"CREATE DATABASE {self.name} {options}")
        self.reconnect()

    def reconnect(self):
        self._connection = self._connect(self.name)

    def tables(self):
        return [name for name, in self.query(
            "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace"
            " AND relkind IN ('r', 'p') AND NOT relispartition")]

    def columns(self, table):
        return self.query(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute"
            " WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
            [quoted(table)])

    def drop(self):
        self.empty()
        self._connection.close()
        self._administer(f"DROP DATABASE {self.name} WITH (FORCE)")

    def _connect(self, database):
        server = self.server
        connection = psycopg2.connect(
            host=server.host, port=server.port, user=server.user, password=server.password,
            dbname=database, sslmode="disable", client_encoding="UTF8",
            options="-c timezone=UTC -c client_min_messages=error")
        connection.autocommit = True
        return connection

    def _administer(self, statement):
        connection = self._connect("postgres")
        connection.cursor().execute(statement)
        connection.close()

    def _drop_everything(self):
        schemas = self.query("SELECT string_agg(quote_ident(nspname), ', ') FROM pg_namespace"
                             " WHERE nspname !~ '^(pg_|information_schema)'")[0][0]
        self.query(f"DROP SCHEMA {schemas} CASCADE; CREATE SCHEMA public;"
                   f"GRANT USAGE ON SCHEMA public TO PUBLIC; ALTER DATABASE {self.name} RESET ALL")

    def _create_user(self, user, password, certificate):
        return f"CREATE USER {user} PASSWORD {password}" + " IN ROLE cert_users" * certificate

    def _stored_form(self, column, declared):
        if declared == "bytea":
            return column
        return f"convert_to({column}::text, getdatabaseencoding())"

    def _portable_form(self, column, declared):
        return column + {"bytea": "", "real": "::float8::text"}.get(declared, "::text")

    def _client(self, script, awkward):
        server = self.server
        variables = {"PGPASSWORD": server.password, "PGSSLMODE": "disable"}
        if awkward:
            variables["PGCLIENTENCODING"] = "LATIN1" if self._is_unicode() else "SQL_ASCII"
            variables["PGOPTIONS"] = (
                "-c standard_conforming_strings=off -c timezone=Asia/Tokyo -c datestyle=SQL,DMY"
                " -c intervalstyle=sql_standard -c extra_float_digits=-3 -c bytea_output=escape")
        return [server.client, "-X", "-h", server.host, "-p", str(server.port), "-U", server.user,
                "-d", self.name, "-f", str(script)], variables

    def _is_unicode(self):
        return self.query("SHOW server_encoding") == [("UTF8",)]


class PostgresqlByOdbc(Postgresql):
    """The same database, which tablemend reaches through Debian's ODBC driver."""

    def url(self, user=None, password=None, port=None, host=None, database=None, **parameters):
        server = self.server
        password = server.password if password is None else password
        attributes = {"Driver": "PostgreSQL Unicode", "Server": host or server.host,
                      "Port": port or server.port, "Database": database or self.name,
                      "UID": user or server.user, **self._url_defaults, **parameters}
        if password:
            attributes["PWD"] = "{" + password.replace("}", "}}") + "}"
        return "odbc:" + ";".join(f"{key}={value}" for key, value in attributes.items())


class Mysql(ServerDatabase):
    engine = "mysql"
    _binary_literal = "X'{}'"
    _url_defaults = {}

    def __init__(self, server):
        super().__init__(server)
        self._connect()
        self._drop_everything()

    def reconnect(self):
        self._connect()
        self.query(f"USE {self.name}")

    def _connect(self):
        server = self.server
        self._connection = pymysql.connect(
            host=server.host, port=server.port, user=server.user, password=server.password,
            charset="utf8mb4", autocommit=True, max_allowed_packet=1 << 30,
            init_command="SET time_zone = '+00:00'",
            sql_mode="ANSI_QUOTES,NO_BACKSLASH_ESCAPES,NO_AUTO_VALUE_ON_ZERO,STRICT_ALL_TABLES,"
                     "ALLOW_INVALID_DATES")

    def tables(self):
        return [name for name, kind in self.query("SHOW FULL TABLES") if kind != "VIEW"]

    def columns(self, table):
        described = self.query(f"SHOW FULL COLUMNS FROM {quoted(table)}")
        columns = [(name, f"{declared} {collation}" if collation else declared)
                   for name, declared, collation, *_ in described]
        if "longtext utf8mb4_bin" not in dict(columns).values():
            return columns
        # MariaDB's JSON is LONGTEXT with a check.
        definition = self.query(f"SHOW CREATE TABLE {quoted(table)}")[0][1]
        return [(name, "json" if f"json_valid({quoted(name)})" in definition else declared)
                for name, declared in columns]

    def dsn(self, **keys):
        """The superuser's Percona DSN, but for `keys`. A key of None is left out."""
        server = self.server
        keys = {"h": server.host, "P": server.port, "u": server.user, "p": server.password,
                "D": self.name, **keys}
        return ",".join(key + "=" + str(value).replace(",", "\\,")
                        for key, value in keys.items() if value is not None)

    def drop(self):
        self.empty()
        self.query(f"DROP DATABASE {self.name}")
        self._connection.close()

    def _drop_everything(self):
        self.query(f"DROP DATABASE IF EXISTS {self.name}")
        self.query(f"CREATE DATABASE {self.name}")
        self.query(f"USE {self.name}")

    def _create_user(self, user, password, certificate):
        return f"CREATE USER {user} IDENTIFIED BY {password}" + " REQUIRE X509" * certificate

    def _stored_form(self, column, declared):
        # A FLOAT prints with six digits only.
        if declared.startswith(("float", "double")):
            column = f"CAST({column} AS DOUBLE)"
        return f"CAST({column} AS BINARY)"

    def _portable_form(self, column, declared):
        if declared.startswith(("float", "double")):
            return f"CAST({column} AS DOUBLE)"
        if declared.startswith("bit"):
            return f"CAST({column} AS UNSIGNED)"
        if re.match(r"\w*(blob|binary)", declared):
            return column
        return f"CONVERT({column} USING utf8mb4)"

    def _client(self, _script, awkward):
        server = self.server
        command = [server.client, "--no-defaults", "-h", server.host, "-P", str(server.port),
                   "-u", server.user, "-D", self.name]
        if awkward:
            command += ["--default-character-set=latin1", "--init-command=SET time_zone = '+09:00',"
                        " sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES,PAD_CHAR_TO_FULL_LENGTH'"]
        return command, {"MYSQL_PWD": server.password}


def on_server(server):
    """Create a scratch database on a server of either protocol."""
    return Postgresql(server) if server.protocol == "postgresql" else Mysql(server)
