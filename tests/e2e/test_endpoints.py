"""The ways to name a database."""

import shutil

import pytest

from support.changes import ordered, reported
from support.matrix import ORACLE, on
from support.pair import ID_AND_TEXT


def assert_reaches(pair, *options, **endpoints):
    changes = pair.plant_one_of_each()
    assert reported(pair.diff(*options, **endpoints).expect(1)) == ordered(changes)


def test_sqlite_prefix(pair):
    assert_reaches(pair, source=f"sqlite:{pair.source.path}")


@pytest.mark.parametrize("name", ["plain", "a b?mode=ro#%41.db", "sqlite:h=x,D=y"])
def test_relative_file_name_is_taken_literally(pair, name, tmp_path):
    changes = pair.plant_one_of_each()
    shutil.copy(pair.source.path, tmp_path / name.removeprefix("sqlite:"))
    assert reported(pair.diff(source=name, cwd=tmp_path).expect(1)) == ordered(changes)


@on("postgresql")
def test_postgres_scheme_and_socket(pair):
    server = pair.target.server
    assert_reaches(pair, source=pair.source.url().replace("postgresql:", "postgres:"),
                   target=f"postgresql://{server.user}:{server.password}@/{pair.target.name}"
                          f"?host={server.socket}&port={server.port}")


@on("postgresql")
def test_libpq_variables(pair):
    server = pair.source.server
    assert_reaches(pair, source=f"postgresql:///{pair.source.name}", PGHOST=server.host,
                   PGPORT=str(server.port), PGUSER=server.user, PGPASSWORD=server.password)


@on("postgresql")
def test_libpq_password_and_service_files(pair, tmp_path):
    server = pair.source.server
    passwords, services = tmp_path / "pgpass", tmp_path / "services"
    passwords.touch(mode=0o600)
    passwords.write_text(f"{server.host}:{server.port}:*:{server.user}:{server.password}\n")
    services.write_text(f"[copy]\nport={server.port}\nuser={server.user}\n"
                        f"dbname={pair.target.name}\n")
    assert_reaches(pair, source=pair.source.url(password=""),
                   target=f"postgresql://{server.host}:{server.port}?service=copy",
                   PGPASSFILE=str(passwords), PGSERVICEFILE=str(services))


@pytest.mark.client_library
@on("mariadb", *ORACLE)
def test_mariadb_scheme_and_socket(pair, closed_port):
    by_socket = pair.target.url(host="localhost", port=closed_port,
                                socket=pair.target.server.socket)
    assert_reaches(pair, source=pair.source.url().replace("mysql:", "mariadb:"), target=by_socket)


@pytest.mark.client_library
@on("mariadb")
def test_client_option_group(pair, tmp_path):
    server = pair.source.server
    options = tmp_path / "client.cnf"
    options.write_text(f"[client]\nuser={server.user}\npassword={server.password}\n")
    address = f"{server.host}:{server.port}"
    assert_reaches(pair, source=f"mysql://{address}/{pair.source.name}?defaults-file={options}",
                   target=pair.target.dsn(u=None, p=None, F=options))


@pytest.mark.client_library
@on("mariadb")
def test_second_dsn_inherits_from_the_first(pair):
    pair.plant_one_of_each("not_chosen")
    assert_reaches(pair, source=pair.source.dsn(t="t"), target=f"D={pair.target.name}")


@on("mariadb")
def test_dsns_name_different_tables(pair):
    pair.source.create("original", ID_AND_TEXT, [(1, "right")])
    pair.target.create("copy", ID_AND_TEXT, [(1, "wrong")])
    pair.apply(source=pair.source.dsn(t="original"),
               target=f"D={pair.target.name},t=copy").expect(0)
    pair.assert_target({"copy": [(1, "right")]})


@on("mariadb-sqlite")
def test_dsn_with_a_socket_against_a_file(pair, closed_port):
    assert_reaches(pair, source=pair.source.dsn(h="localhost", P=closed_port,
                                                S=pair.source.server.socket))
