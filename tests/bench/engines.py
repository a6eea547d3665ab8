"""What differs between the engines: how to load, dump, hash and maintain a table."""

import contextlib
import os
import shlex
import sqlite3
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bench.table import Table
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
        """The URL or path that tablemend takes for that side."""

    @abstractmethod
    def load(self, side: str, table: Table, text: Path) -> None:
        """Load a tab-separated file into the table."""

    @abstractmethod
    def maintain(self, side: str, table: Table) -> None:
        """Do the maintenance that would otherwise fall into a timed run."""

    @abstractmethod
    def count_command(self, table: Table) -> list[str]:
        """The command that runs COUNT(*) on the source, on one core."""

    @abstractmethod
    def copy_pipeline(self, table: Table) -> str:
        """A shell pipeline that replaces the target's table by a dump of the source's."""

    @abstractmethod
    def script_command(self, side: str) -> list[str]:
        """The stock client, reading a script from its standard input."""

    def server_cpu_seconds(self) -> float:
        """The CPU time that the server has used since it started."""
        return 0

    def drop_index(self, side: str, table: Table, index: str) -> None:
        self.sql(side, f"DROP INDEX {index}")

    def run_all(self, side: str, statements: list[str]) -> None:
        self.sql(side, ";\n".join(statements))

    def drop(self, side: str, table: Table) -> None:
        self.sql(side, f"DROP TABLE IF EXISTS {table.name}")

    def recreate(self, side: str, table: Table) -> None:
        self.drop(side, table)
        self.sql(side, table.definition({**self.types, "collation": self.collations.get(side, "")}))


class Pair(NamedTuple):
    source: Engine
    target: Engine

    def __str__(self) -> str:
        return "-".join(dict.fromkeys(engine.name for engine in self))

    def is_mixed(self) -> bool:
        return self.source.name != self.target.name

    def sides(self) -> list[tuple[Engine, str]]:
        return [(self.source, SOURCE), (self.target, TARGET)]


@dataclass
class ServerEngine(Engine):
    server: Server

    @abstractmethod
    def floor_command(self, side: str, table: Table) -> list[str]:
        """The command that sums a sound hash of every row, in one query on one core."""

    @abstractmethod
    def export_command(self, table: Table) -> list[str]:
        """The command that prints the source's rows in the form that the other engine imports."""

    @abstractmethod
    def import_command(self, table: Table) -> list[str]:
        """The command that loads the target from what the other engine exports."""

    def server_cpu_seconds(self) -> float:
        # These fields are the user and system time of the process and of its ended children.
        fields = Path(f"/proc/{self.server.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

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


def _child_titles(pid: int) -> list[str]:
    titles = []
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(OSError):
            titles.append(Path(f"/proc/{child}/cmdline").read_text())
    return titles


class Postgresql(ServerEngine):
    name = "postgresql"
    types = {"timestamp": "timestamp(6)", "uuid": "uuid", "binary": "bytea", "json": "jsonb"}
    collations = {SOURCE: '"C"', TARGET: '"en-x-icu"'}

    def version(self) -> str:
        return self.sql(SOURCE, "SHOW server_version").split()[0]

    def endpoint(self, side: str) -> str:
        return f"postgresql://{self.address(side)}"

    def load(self, side: str, table: Table, text: Path) -> None:
        self.sql(side, f"\\copy {table.name} FROM '{text}'")

    def maintain(self, side: str, table: Table) -> None:
        self.sql(side, f"VACUUM (FREEZE, ANALYZE) {table.name}; CHECKPOINT")

    def script_command(self, side: str) -> list[str]:
        return self.server.client_command(side)

    def _on_one_core(self, side: str, query: str) -> list[str]:
        return [*self.script_command(side), "-c",
                f"SET max_parallel_workers_per_gather = 0; SET jit = off; {query}"]

    def count_command(self, table: Table) -> list[str]:
        return self._on_one_core(SOURCE, f"SELECT COUNT(*) FROM {table.name}")

    def floor_command(self, side: str, table: Table) -> list[str]:
        row_hash = "hash_array_extended(ARRAY[record_send(t)], 1)"
        return self._on_one_core(side, f"SELECT COUNT(*), SUM({row_hash}) FROM {table.name} AS t")

    def export_command(self, table: Table) -> list[str]:
        return [*self.script_command(SOURCE), "-c", f"COPY {table.name} TO STDOUT"]

    def import_command(self, table: Table) -> list[str]:
        # The mariadb client prints NULL as that word.
        return [*self.script_command(TARGET), "-c", f"COPY {table.name} FROM STDIN (NULL 'NULL')"]

    def server_cpu_seconds(self) -> float:
        # A backend's time is added to the postmaster's only when the backend has ended.
        pid = self.server.pid
        while any(SOURCE in title or TARGET in title for title in _child_titles(pid)):
            time.sleep(0.05)
        time.sleep(0.05)
        return super().server_cpu_seconds()

    def copy_pipeline(self, table: Table) -> str:
        dump = [str(Path(self.server.client).with_name("pg_dump")), "--clean", "-t", table.name,
                self.endpoint(SOURCE)]
        return f"{shlex.join(dump)} | {shlex.join(self.script_command(TARGET))}"


class Mariadb(ServerEngine):
    name = "mariadb"
    types = {"timestamp": "datetime(6)", "uuid": "uuid", "binary": "varbinary(16)", "json": "json"}
    collations = {SOURCE: "utf8mb4_bin", TARGET: "utf8mb4_unicode_ci"}

    def version(self) -> str:
        return self.sql(SOURCE, "SELECT VERSION()").split("-")[0]

    def endpoint(self, side: str) -> str:
        return f"mysql://{self.address(side)}?ssl-mode=DISABLED"

    def load(self, side: str, table: Table, text: Path) -> None:
        self.sql(side, f"LOAD DATA LOCAL INFILE '{text}' INTO TABLE {table.name}")

    def maintain(self, side: str, table: Table) -> None:
        # The second statement waits for the purge, and writes out the table's dirty pages.
        self.sql(side, f"ANALYZE TABLE {table.name}; FLUSH TABLES {table.name} FOR EXPORT")

    def drop_index(self, side: str, table: Table, index: str) -> None:
        self.sql(side, f"DROP INDEX {index} ON {table.name}")

    def script_command(self, side: str) -> list[str]:
        return [*self.server.client_command(side), "--skip-ssl"]

    def count_command(self, table: Table) -> list[str]:
        return [*self.script_command(SOURCE), "-e", f"SELECT COUNT(*) FROM {table.name}"]

    def floor_command(self, side: str, table: Table) -> list[str]:
        values = ", ".join(self._framed(name, kind) for name, kind in table.columns.items())
        row_hash = f"CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {values}), 256), 15), 16, 10) AS UNSIGNED)"
        return [*self.script_command(side), "-e",
                f"SELECT COUNT(*), SUM({row_hash}) FROM {table.name}"]

    @staticmethod
    def _framed(column: str, kind: str) -> str:
        """Arguments of CONCAT_WS, which skips NULLs, that leave no doubt where the value ends."""
        if kind.startswith(("varchar", "text", "{json}")):
            return f"IFNULL(LENGTH({column}), -1), {column}"
        return column if "NOT NULL" in kind else f"IFNULL({column}, 'N')"

    def export_command(self, table: Table) -> list[str]:
        return [*self.script_command(SOURCE), "--quick", "-e", f"SELECT * FROM {table.name}"]

    def import_command(self, table: Table) -> list[str]:
        return [*self.script_command(TARGET), "-e",
                f"LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE {table.name}"]

    def copy_pipeline(self, table: Table) -> str:
        server = self.server
        dump = ["mariadb-dump", "--no-defaults", "--skip-ssl", "-h", server.host,
                "-P", str(server.port), "-u", server.user, SOURCE, table.name]
        return f"{shlex.join(dump)} | {shlex.join(self.script_command(TARGET))}"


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
        definition = table.definition({**self.types, "collation": self.collations.get(side, "")})
        self.sql(side, definition.replace("bigint", "INTEGER"))

    def load(self, side: str, table: Table, text: Path) -> None:
        values = ", ".join("CAST(? AS BLOB)" if "{binary}" in kind else "NULLIF(?, '\\N')"
                           for kind in table.columns.values())
        with contextlib.closing(sqlite3.connect(self.endpoint(side))) as database, database:
            database.execute("PRAGMA cache_size = -500000")
            with text.open() as lines:
                database.executemany(f"INSERT INTO {table.name} VALUES ({values})",
                                     (line[:-1].split("\t") for line in lines))

    def maintain(self, side: str, table: Table) -> None:
        """SQLite does nothing in the background."""

    def script_command(self, side: str) -> list[str]:
        return ["sqlite3", "-bail", self.endpoint(side)]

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
