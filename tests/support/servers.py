"""Throwaway database servers: on loopback and a free port, in a temporary directory.

With tests/ on PYTHONPATH:

    python3 -m support.servers run NAME... -- COMMAND...    for the time of one command
    python3 -m support.servers serve NAME... --env FILE     until interrupted; source FILE
    python3 -m support.servers install NAME...              fetch from conda-forge, print where

Both `run` and `serve` describe the servers in $TABLEMEND_SERVERS, which running() reads.
"""

import argparse
import base64
import contextlib
import fcntl
import hashlib
import hmac
import json
import os
import pwd
import secrets
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Iterator

from support import certificates
from support.certificates import Tls

VARIABLE = "TABLEMEND_SERVERS"
PREPARED_VARIABLE = "TABLEMEND_PREPARED_DATA"
NAMES = ("postgresql", "mariadb", "postgresql13", "postgresql18", "mysql80", "mysql84", "mysql96")
CONDA_PACKAGES = {
    "postgresql13": ["postgresql=13"],
    "postgresql18": ["postgresql=18"],
    "mysql80": ["mysql-server=8.0.20", "mysql-client=8.0.20"],
    "mysql84": ["mysql-server=8.4", "mysql-client=8.4"],
    "mysql96": ["mysql-server=9.6", "mysql-client=9.6"],
    "libmysqlclient": ["mysql-devel=9.6"],
    "trino": ["trino-server=434"],
    "spark": ["pyspark=4.1", "openjdk=21", "sqlglot"],
    "sqlglot": ["sqlglot"],
    "duckdb": ["libduckdb=1.5.1", "duckdb-cli=1.5.1"],
    "minio": ["minio-server"],
    "deltalake": ["deltalake=0.18", "pyarrow"],
}
DEFAULT_CACHE_MB = 256
START_SECONDS = 120

Settings = dict[str, object]

# Members of cert_users get in only over TLS, with the client certificate and their password.
HBA = """\
local   all all                      scram-sha-256
hostssl all +cert_users 127.0.0.1/32 scram-sha-256 clientcert=verify-ca
host    all +cert_users 127.0.0.1/32 reject
host    all all         127.0.0.1/32 scram-sha-256
host    replication all 127.0.0.1/32 scram-sha-256
"""


@dataclass
class Server:
    """A running server and its superuser. `socket` is what the engine's clients take for it:
    a directory for PostgreSQL, a file for MySQL."""

    name: str
    protocol: str
    host: str
    port: int
    socket: str
    user: str
    password: str
    client: str
    tls: Tls
    directory: str
    pid: int = 0
    command: list[str] = field(default_factory=list)

    def client_command(self, database: str | None = None) -> list[str]:
        """The stock client, printing bare rows. Run it in client_environment()."""
        if self.protocol == "postgresql":
            return [self.client, "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", self.host,
                    "-p", str(self.port), "-U", self.user, database or "postgres"]
        return [self.client, "--no-defaults", "-BN", "-h", self.host, "-P", str(self.port),
                "-u", self.user, database or "mysql"]

    def client_environment(self) -> dict[str, str]:
        variable = "PGPASSWORD" if self.protocol == "postgresql" else "MYSQL_PWD"
        return {**os.environ, variable: self.password}

    def sql(self, script: str, database: str | None = None) -> str:
        """Run a script in the stock client and return what it prints."""
        return _call(self.client_command(database), input=script, env=self.client_environment())

    @contextlib.contextmanager
    def stopped(self) -> Iterator[None]:
        """Shut the server down for the length of the block, and then start it again."""
        _end(self.pid, signal.SIGINT if self.protocol == "postgresql" else signal.SIGTERM)
        self.pid = 0
        try:
            yield
        finally:
            _launch(self, self.command)

    def stop(self) -> None:
        """End the server at once and remove its files."""
        if self.pid:
            # SIGQUIT lets PostgreSQL end its children and free its shared memory.
            _end(self.pid, signal.SIGQUIT if self.protocol == "postgresql" else signal.SIGKILL)
            self.pid = 0
        shutil.rmtree(self.directory, ignore_errors=True)


def running() -> dict[str, Server]:
    """The servers that were started for this run, by name."""
    if not os.environ.get(VARIABLE):
        raise RuntimeError(f"${VARIABLE} is not set: no servers were started; use tests/run")
    return {
        name: Server(**{**fields, "tls": Tls(**fields["tls"])})
        for name, fields in json.loads(os.environ[VARIABLE]).items()
    }


def describe(servers: dict[str, Server]) -> str:
    """The value of $TABLEMEND_SERVERS that makes running() return `servers`."""
    return json.dumps({name: asdict(server) for name, server in servers.items()})


def start(name: str, cache_mb: int = DEFAULT_CACHE_MB, settings: Settings | None = None,
          standby_of: Server | None = None) -> Server:
    """Start one of NAMES, with that much page cache and any further settings, and wait until it
    answers. A standby has its primary's password, and on PostgreSQL is its physical copy."""
    postgresql = name.startswith("postgresql")
    client = _program(name, "psql" if postgresql else "mysql")
    directory = Path(tempfile.mkdtemp(prefix=f"tablemend-{name}-"))
    server = None
    try:
        server = Server(
            name=name,
            protocol="postgresql" if postgresql else "mysql",
            host="127.0.0.1",
            port=0,
            socket=str(directory if postgresql else directory / "mysql.sock"),
            user="admin",
            password=standby_of.password if standby_of else secrets.token_hex(8),
            client=client,
            tls=certificates.create(directory),
            directory=str(directory),
        )
        hand_over(directory, directory / "server.key")
        if postgresql:
            _start_postgresql(server, cache_mb, settings or {}, standby_of)
        else:
            _start_mysql(server, cache_mb, settings or {})
    except BaseException:
        if server:
            server.stop()
        shutil.rmtree(directory, ignore_errors=True)
        raise
    return server


@contextlib.contextmanager
def started(names: list[str], cache_mb: int = DEFAULT_CACHE_MB) -> Iterator[dict[str, Server]]:
    """Start several servers at the same time, and stop them however the block ends."""
    pool = ThreadPoolExecutor()
    futures = {name: pool.submit(start, name, cache_mb) for name in dict.fromkeys(names)}
    try:
        yield {name: future.result() for name, future in futures.items()}
    finally:
        pool.shutdown()
        for future in futures.values():
            if future.exception() is None:
                future.result().stop()


def exit_on_signals() -> None:
    """Make a signal unwind the stack, so that the servers are stopped."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def leave(received: int, _frame: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + received)

    for number in numbers:
        signal.signal(number, leave)


def _start_postgresql(server: Server, cache_mb: int, further: Settings,
                      primary: Server | None) -> None:
    home = server.directory
    if primary:
        create = [_program(server.name, "pg_basebackup"), "-h", primary.host,
                  "-p", str(primary.port), "--write-recovery-conf", "--checkpoint=fast"]
    else:
        _write(server, "password", server.password)
        create = [_program(server.name, "initdb"), "--pwfile=password", "--auth=scram-sha-256",
                  "--encoding=UTF8", "--locale=C.UTF-8"]
    _call([*create, "-D", "data", "-U", server.user, "--no-sync"],
          cwd=home, env=server.client_environment(), **account())
    server.port = free_port()
    settings = {
        "listen_addresses": server.host,
        "port": server.port,
        "unix_socket_directories": server.socket,
        "hba_file": _write(server, "hba.conf", HBA),
        "ssl": "on",
        "ssl_ca_file": server.tls.ca,
        "ssl_cert_file": f"{home}/server.crt",
        "ssl_key_file": f"{home}/server.key",
        "timezone": "Asia/Kathmandu",
        "fsync": "off",
        "synchronous_commit": "off",
        "full_page_writes": "off",
        "shared_buffers": f"{cache_mb}MB",
        "max_connections": 200,
        **further,
    }
    _launch(server, [_program(server.name, "postgres"), "-D", "data",
                     *(f"--{key}={value}" for key, value in settings.items())])
    if not primary:
        # Not through initdb, which in PostgreSQL 13 cuts a password at 99 bytes.
        server.sql(f"ALTER ROLE {server.user} PASSWORD '{_scram_secret(server.password)}';"
                   "CREATE ROLE cert_users")


def _scram_secret(password: str) -> str:
    """Return PostgreSQL's stored form of an ASCII password, hashed with one iteration. The usual
    4096 iterations would be repeated by the client for every connection."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 1)
    stored_key = hashlib.sha256(hmac.digest(salted, b"Client Key", "sha256")).digest()
    server_key = hmac.digest(salted, b"Server Key", "sha256")
    return "SCRAM-SHA-256$1:{}${}:{}".format(
        *(base64.b64encode(part).decode() for part in (salt, stored_key, server_key)))


def _create_mysql_data(server: Server, initialize: list[str]) -> None:
    """Create the server's data directory. Under `run`, only the first server of each version runs
    the slow command `initialize`, and later servers copy its result. PostgreSQL cannot do the same,
    because the copies would have one system identifier."""
    data = Path(server.directory, "data")
    if PREPARED_VARIABLE not in os.environ:
        _call(initialize, cwd=server.directory, **account())
        return
    prepared = Path(os.environ[PREPARED_VARIABLE], server.name)
    with prepared.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if prepared.exists():
            _call(["cp", "--archive", str(prepared), str(data)])
        else:
            _call(initialize, cwd=server.directory, **account())
            (data / "auto.cnf").unlink(missing_ok=True)  # it holds MySQL's server_uuid
            _call(["cp", "--archive", "--sparse=always", str(data), str(prepared)])


def _start_mysql(server: Server, cache_mb: int, further: Settings) -> None:
    home = server.directory
    mysqld = _program(server.name, "mysqld")
    common = ["--no-defaults", f"--datadir={home}/data", f"--tmpdir={home}", "--skip-name-resolve",
              "--skip-innodb-doublewrite", "--innodb-flush-log-at-trx-commit=0",
              "--innodb-flush-method=nosync"]
    if server.name == "mariadb":
        initialize = [_program(server.name, "mariadb-install-db"), *common, "--skip-test-db"]
    else:
        initialize = [mysqld, *common, "--initialize"]
    _create_mysql_data(server, initialize)
    grantee = f"'{server.user}'@'%'"
    script = ("SET sql_log_bin = 0;\n"
              f"CREATE USER IF NOT EXISTS {grantee} IDENTIFIED BY '{server.password}';\n"
              f"GRANT ALL ON *.* TO {grantee} WITH GRANT OPTION;\n")
    server.port = free_port()
    settings = {
        "bind-address": server.host,
        "port": server.port,
        "socket": server.socket,
        "init-file": _write(server, "init.sql", script),
        "ssl-ca": server.tls.ca,
        "ssl-cert": f"{home}/server.crt",
        "ssl-key": f"{home}/server.key",
        "default-time-zone": "+05:45",
        "character-set-server": "utf8mb4",
        "max-allowed-packet": "512M",
        "max-connections": 200,
        "innodb-buffer-pool-size": f"{cache_mb}M",
        "performance-schema": "OFF",
        "secure-file-priv": home,
        "loose-mysqlx": "OFF",
        **further,
    }
    _launch(server, [mysqld, *common, *([] if "log-bin" in settings else ["--skip-log-bin"]),
                     *(f"--{key}={value}" for key, value in settings.items())])


def _launch(server: Server, command: list[str]) -> None:
    log = Path(server.directory, "server.log")
    with log.open("wb") as output:
        process = subprocess.Popen(command, cwd=server.directory, stdin=subprocess.DEVNULL,
                                   stdout=output, stderr=output, start_new_session=True,
                                   **account())
    server.pid, server.command = process.pid, command
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            server.sql("SELECT 1")
            return
        except RuntimeError as error:
            if process.poll() is not None:
                server.pid = 0
            if not server.pid or time.monotonic() > deadline:
                raise RuntimeError(f"{server.name} did not start:\n{log.read_text()}") from error
        time.sleep(0.1)


def _end(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):
        os.kill(pid, number)
        os.waitpid(pid, 0)


def account() -> dict[str, Any]:
    """The arguments of Popen that keep a server from running as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(*paths: Path) -> None:
    """Give files to the account that the servers run as."""
    if owner := account():
        for path in paths:
            os.chown(path, owner["user"], owner["group"])


def _write(server: Server, name: str, text: str) -> Path:
    path = Path(server.directory, name)
    path.write_text(text)
    hand_over(path)
    return path


def free_port() -> int:
    """Return a loopback port that was unused a moment ago."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _call(command: list[str], **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def _program(name: str, program: str) -> str:
    if name in CONDA_PACKAGES:
        folders = [_prefix(name) / "bin"]
    elif name == "postgresql":
        installed = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        folders = sorted((path.parent for path in installed), reverse=True)
    else:
        folders = [Path("/usr/bin"), Path("/usr/sbin")]
    for folder in folders:
        if (folder / program).exists():
            return str(folder / program)
    raise RuntimeError(f"{program} of {name} is not installed; tests/run --all installs it")


def _prefix(name: str) -> Path:
    # Root's servers run as nobody, who cannot read root's home directory.
    if os.geteuid() == 0:
        return Path("/var/cache/tablemend", name)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tablemend", name)


def install(name: str) -> Path:
    """Fetch one of CONDA_PACKAGES unless it is in the cache, and return its prefix."""
    prefix = _prefix(name)
    packages = CONDA_PACKAGES[name]
    stamp = prefix / ".installed"
    if stamp.exists() and stamp.read_text().split() == packages:
        return prefix
    if not shutil.which("micromamba"):
        raise RuntimeError(
            f"{name} comes from conda-forge, and micromamba is not on PATH. It is a single "
            "program: see \"Micromamba Installation\" in the Mamba documentation, or run "
            "\"conda install -c conda-forge micromamba\"")
    print(f"installing from conda-forge into {prefix}:", *packages, file=sys.stderr)
    _call(["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix),
           "--override-channels", "--channel", "conda-forge", *packages], umask=0o022)
    stamp.write_text(" ".join(packages))
    return prefix


def _serve(servers: dict[str, Server], path: Path) -> None:
    path.touch(mode=0o600)
    try:
        path.write_text(f"export {VARIABLE}={shlex.quote(describe(servers))}\n")
        print(f"serving {', '.join(servers)}; to use them: . {path}", flush=True)
        signal.pause()
    finally:
        path.unlink(missing_ok=True)


def main(words: list[str]) -> int:
    split = words.index("--") if "--" in words else len(words)
    command = words[split + 1:]
    parser = argparse.ArgumentParser(prog="python3 -m support.servers", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(dest="mode", required=True)
    modes.add_parser("install").add_argument("names", nargs="+", choices=CONDA_PACKAGES)
    run, serve = modes.add_parser("run"), modes.add_parser("serve")
    serve.add_argument("--env", type=Path, required=True, metavar="FILE")
    for mode in run, serve:
        mode.add_argument("names", nargs="+", choices=NAMES)
        mode.add_argument("--cache-mb", type=int, default=DEFAULT_CACHE_MB)
    options = parser.parse_args(words[:split])
    if (options.mode == "run") != bool(command):
        parser.error("run, and only run, takes a command after --")

    if options.mode == "install":
        for name in options.names:
            print(install(name))
        return 0
    exit_on_signals()
    if options.mode == "serve":
        with started(options.names, options.cache_mb) as servers:
            _serve(servers, options.env)
        return 0
    with tempfile.TemporaryDirectory(prefix="tablemend-prepared-") as prepared:
        os.environ[PREPARED_VARIABLE] = prepared
        with started(options.names, options.cache_mb) as servers:
            return subprocess.call(command, env={**os.environ, VARIABLE: describe(servers)})


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except RuntimeError as failure:
        sys.exit(f"servers: {failure}")
