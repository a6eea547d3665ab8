"""How each engine holds, loads and dumps the two copies of a table."""

import contextlib
import shlex
import sqlite3
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.tables import Table
from support.servers import Server

# The names of the two databases.
SOURCE, TARGET = "bench_source", "bench_target"


class Engine(ABC):
    name: str
    server: Server | None
    types: dict[str, str]
    collations: dict[str, str]

    @abstractmethod
    def version(self) -> str:
        """The engine's version number."""

    @abstractmethod
    def sql(self, side: str, statement: str) -> str:
        """Run one statement and return its rows as text. Raises RuntimeError."""

    @abstractmethod
    def endpoint(self, side: str) -> str:
        """What tablemend takes for that side."""

    @abstractmethod
    def fill(self, side: str, table: Table, text: Path) -> None:
        """Load a tab-separated file into the table."""

    @abstractmethod
    def settle(self, side: str, table: Table) -> None:
        """Do the maintenance that would otherwise fall into a timed run."""

    @abstractmethod
    def count_command(self, table: Table) -> list[str]:
        """COUNT(*) of the source, on one core."""

    @abstractmethod
    def copy_pipeline(self, table: Table) -> str:
        """A shell pipeline that replaces the target's table by a dump of the source's."""

    def run_all(self, side: str, statements: list[str]) -> None:
        self.sql(side, ";\n".join(statements))

    def drop(self, side: str, table: Table) -> None:
        self.sql(side, f"DROP TABLE IF EXISTS {table.name}")

    def recreate(self, side: str, table: Table) -> None:
        self.drop(side, table)
        self.sql(side, table.definition({**self.types, "collation": self.collations[side]}))


class Pair(NamedTuple):
    source: Engine
    target: Engine

    def __str__(self) -> str:
        return "-".join(dict.fromkeys(engine.name for engine in self))

    def sides(self) -> list[tuple[Engine, str]]:
        return [(self.source, SOURCE), (self.target, TARGET)]


@dataclass
class ServerEngine(Engine):
    server: Server

    def sql(self, side: str, statement: str) -> str:
        return self.server.sql(statement, side).strip()

    def create_databases(self) -> None:
        for side in SOURCE, TARGET:
            try:
                self.sql(side, "SELECT 1")
            except RuntimeError:
                self.server.sql(f"CREATE DATABASE {side}")

    def address(self, side: str) -> str:
        server = self.server
        return f"{server.user}:{server.password}@{server.host}:{server.port}/{side}"


class Postgresql(ServerEngine):
    name = "postgresql"
    types = {"timestamp": "timestamp(6)", "uuid": "uuid", "binary": "bytea"}
    collations = {SOURCE: '"C"', TARGET: '"en-x-icu"'}

    def version(self) -> str:
        return self.sql(SOURCE, "SHOW server_version").split()[0]

    def endpoint(self, side: str) -> str:
        return f"postgresql://{self.address(side)}"

    def fill(self, side: str, table: Table, text: Path) -> None:
        self.sql(side, f"\\copy {table.name} FROM '{text}'")

    def settle(self, side: str, table: Table) -> None:
        self.sql(side, f"VACUUM (FREEZE, ANALYZE) {table.name}; CHECKPOINT")

    def count_command(self, table: Table) -> list[str]:
        query = f"SET max_parallel_workers_per_gather = 0; SELECT COUNT(*) FROM {table.name}"
        return [*self.server.client_command(SOURCE), "-c", query]

    def copy_pipeline(self, table: Table) -> str:
        dump = [str(Path(self.server.client).with_name("pg_dump")), "--clean", "-t", table.name,
                self.endpoint(SOURCE)]
        return f"{shlex.join(dump)} | {shlex.join(self.server.client_command(TARGET))}"


class Mariadb(ServerEngine):
    name = "mariadb"
    types = {"timestamp": "datetime(6)", "uuid": "uuid", "binary": "varbinary(16)"}
    collations = {SOURCE: "utf8mb4_bin", TARGET: "utf8mb4_unicode_ci"}

    def version(self) -> str:
        return self.sql(SOURCE, "SELECT VERSION()").split("-")[0]

    def endpoint(self, side: str) -> str:
        return f"mysql://{self.address(side)}?ssl-mode=DISABLED"

    def fill(self, side: str, table: Table, text: Path) -> None:
        self.sql(side, f"LOAD DATA LOCAL INFILE '{text}' INTO TABLE {table.name}")

    def settle(self, side: str, table: Table) -> None:
        # The second statement waits for the purge, and writes out the table's dirty pages.
        self.sql(side, f"ANALYZE TABLE {table.name}; FLUSH TABLES {table.name} FOR EXPORT")

    def count_command(self, table: Table) -> list[str]:
        query = f"SELECT COUNT(*) FROM {table.name}"
        return [*self.server.client_command(SOURCE), "--skip-ssl", "-e", query]

    def copy_pipeline(self, table: Table) -> str:
        server = self.server
        dump = ["mariadb-dump", "--no-defaults", "--skip-ssl", "-h", server.host,
                "-P", str(server.port), "-u", server.user, SOURCE, table.name]
        return f"{shlex.join(dump)} | {shlex.join(server.client_command(TARGET))} --skip-ssl"


@dataclass
class Sqlite(Engine):
    directory: Path
    name = "sqlite"
    server = None
    types = {"timestamp": "timestamp", "uuid": "text", "binary": "blob"}
    collations = {SOURCE: "BINARY", TARGET: "NOCASE"}

    def version(self) -> str:
        return sqlite3.sqlite_version

    def endpoint(self, side: str) -> str:
        return str(self.directory / f"{side}.db")

    def sql(self, side: str, statement: str) -> str:
        with contextlib.closing(sqlite3.connect(self.endpoint(side))) as database, database:
            try:
                return "\n".join("|".join(map(str, row)) for row in database.execute(statement))
            except sqlite3.Error as error:
                raise RuntimeError(f"sqlite: {error}") from error

    def run_all(self, side: str, statements: list[str]) -> None:
        with contextlib.closing(sqlite3.connect(self.endpoint(side))) as database:
            database.executescript(";\n".join(["BEGIN", *statements, "COMMIT"]))

    def recreate(self, side: str, table: Table) -> None:
        # Only a key declared INTEGER is the rowid, as it would be in any real SQLite schema.
        self.drop(side, table)
        definition = table.definition({**self.types, "collation": self.collations[side]})
        self.sql(side, definition.replace("bigint", "INTEGER"))

    def fill(self, side: str, table: Table, text: Path) -> None:
        values = ", ".join("CAST(? AS BLOB)" if "{binary}" in kind else "NULLIF(?, '\\N')"
                           for kind in table.columns.values())
        with contextlib.closing(sqlite3.connect(self.endpoint(side))) as database, database:
            database.execute("PRAGMA cache_size = -500000")
            with text.open() as lines:
                database.executemany(f"INSERT INTO {table.name} VALUES ({values})",
                                     (line[:-1].split("\t") for line in lines))

    def settle(self, side: str, table: Table) -> None:
        """SQLite does nothing in the background."""

    def count_command(self, table: Table) -> list[str]:
        return ["sqlite3", self.endpoint(SOURCE), f"SELECT COUNT(*) FROM {table.name}"]

    def copy_pipeline(self, table: Table) -> str:
        dump = ["sqlite3", self.endpoint(SOURCE), f".dump {table.name}"]
        restore = ["sqlite3", "-bail", "-cmd", f"DROP TABLE {table.name}", self.endpoint(TARGET)]
        return f"{shlex.join(dump)} | {shlex.join(restore)}"


def create(name: str, servers: dict[str, Server], directory: Path) -> Engine:
    if name == "sqlite":
        return Sqlite(directory)
    if name not in servers:
        raise RuntimeError(f"{name} is not among the running servers")
    engine = (Postgresql if name == "postgresql" else Mariadb)(servers[name])
    engine.create_databases()
    return engine
