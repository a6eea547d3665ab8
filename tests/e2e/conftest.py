"""The fixtures of the end-to-end tests. support/pair.py holds the checks that they share."""

import os
import socket
import zlib
from collections import defaultdict

import pytest

pytest.register_assert_rewrite("support.pair", "support.program", "support.replication")

from support import database, matrix, program, seeds, servers  # noqa: E402
from support.pair import Pair  # noqa: E402

WAREHOUSE_GROUPS = {"trino", "spark"}
NEWEST_SERVERS = {"postgresql18", "mysql96"}


def group_of(item):
    """Return the test's xdist group, whose tests one worker runs on servers of their own."""
    marker = item.get_closest_marker("xdist_group")
    return marker.args[0] if marker else None


def mark_unsanitized(items):
    """Choose the tests that use the optimised build, which starts several times as fast.

    The newest servers run the same code as the older ones. With $TABLEMEND_SANITIZE_ONCE, a case
    that is repeated on several pairs of engines keeps the sanitizers on one of them. Tests in a
    group, which reach other code such as a warehouse's driver, and property tests always keep them.
    """
    repeats = defaultdict(list)
    for item in items:
        parameters = dict(item.callspec.params) if hasattr(item, "callspec") else {}
        engines = parameters.pop("pair", None)
        if not engines or group_of(item):
            continue
        if NEWEST_SERVERS & set(engines.split("-")):
            item.add_marker("unsanitized")
        elif "seed" not in parameters and not item.get_closest_marker("complete_run"):
            repeats[item.function, *map(id, parameters.values())].append(item)
    for cases in repeats.values() if os.environ.get("TABLEMEND_SANITIZE_ONCE") else ():
        del cases[zlib.crc32(cases[0].name.encode()) % len(cases)]
        for item in cases:
            item.add_marker("unsanitized")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Set the markers of pytest.ini that follow from a test's servers, and order the tests."""
    names = {item.nodeid for item in items}
    for item in items:
        if any(server in item.name for server in matrix.EXTRA_SERVERS):
            item.add_marker("extra_server")
        is_repeated = "mysql84" in item.name and item.nodeid.replace("mysql84", "mysql96") in names
        if is_repeated or group_of(item) in WAREHOUSE_GROUPS:
            item.add_marker("complete_run")
    mark_unsanitized(items)
    # Groups take long, so they start first. Otherwise one worker would finish long after the rest.
    items.sort(key=lambda item: (group_of(item) not in WAREHOUSE_GROUPS, not group_of(item)))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.line(f"Seeds of the property tests: {', '.join(seeds.SEEDS)}")


@pytest.fixture(scope="session")
def server_databases():
    """This worker's databases by server and side. Emptying one is cheaper than making one."""
    kept = {}
    yield kept
    for scratch in kept.values():
        scratch.drop()


@pytest.fixture
def pair(request, server_databases, tmp_path, monkeypatch):
    """An empty source and target: on the engines that support.matrix chose, else on SQLite."""
    def scratch(name, side):
        if name == "sqlite":
            file = database.Sqlite(tmp_path / f"{side}.db")
            request.addfinalizer(file.drop)
            return file
        if name == "postgresql" and os.environ.get("TABLEMEND_ODBC"):
            name = "odbc"
        if name == "odbc" and (name, side) not in server_databases:
            server_databases[name, side] = database.PostgresqlByOdbc(
                servers.running()["postgresql"])
        if (name, side) not in server_databases:
            if name not in servers.running():
                pytest.fail(f"the server {name} is not running")
            server_databases[name, side] = database.on_server(servers.running()[name])
        request.addfinalizer(server_databases[name, side].empty)
        if server_databases[name, side].engine == "mysql":
            # An earlier test may have changed the session, as with SET foreign_key_checks = 0.
            server_databases[name, side].reconnect()
        return server_databases[name, side]

    names = getattr(request, "param", "sqlite").split("-")
    if request.node.get_closest_marker("unsanitized"):
        monkeypatch.setenv("TABLEMEND", program.optimized())
    return Pair(scratch(names[0], "source"), scratch(names[-1], "target"), tmp_path)


@pytest.fixture
def closed_port():
    """A loopback port that is ours for the length of the test, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
