"""Several targets, --all-databases on PostgreSQL, and the last record of JSON Lines."""

import contextlib
import re
import signal
import sqlite3
import subprocess

import psycopg2
import pytest

from support import program, replication, servers
from support.background import Background, wait_until

ROWS = 6000


def query(path, script):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
        return [sorted(connection.execute(f"SELECT * FROM {table}"))
                for table in ("t", "words", "bag")]


def run_script(path, script):
    subprocess.run(["sqlite3", path], input=script.read_bytes(), check=True)


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The source s.db, and its copies a.db, b.db and c.db, in the current directory."""
    monkeypatch.chdir(tmp_path)
    for name in "sabc":
        query(f"{name}.db", f"""
            CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
            CREATE TABLE words (id TEXT PRIMARY KEY, v TEXT);
            CREATE TABLE bag (id INTEGER, v TEXT);
            WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
            INSERT INTO t SELECT i, 'v' || i FROM n;
            INSERT INTO words SELECT 'k' || id, v FROM t;
            INSERT INTO bag SELECT id % 100, v FROM t""")
    return tmp_path


def run(command, *options, targets="abc", form="jsonl"):
    return program.run(command, "s.db", "--format", form, *options,
                       *(f"--target={name}.db" for name in targets))


def unequal(result):
    return {(entry["target"], entry["table"]): entry["verdict"] for entry in result.objects
            if entry["type"] == "table" and entry["verdict"] != "equal"}


def damage():
    query("b.db", "UPDATE t SET v = 'x' WHERE id = 5000; DELETE FROM bag WHERE v = 'v7'")
    query("c.db", "INSERT INTO t VALUES (-5, 'x'), (1 << 50, 'y'); UPDATE words SET v = 'dense'")
    return {("b.db", "t"), ("b.db", "bag"), ("c.db", "t"), ("c.db", "words")}


@pytest.mark.parametrize("options", [[], ["-j", "1"], ["--hash", "sha256", "-j", "4"],
                                     ["--checkpoint", "saved"]], ids=" ".join)
def test_each_target_gets_its_own_repair(files, options):
    damaged = damage()
    found = run("diff", *options).expect(1)
    assert unequal(found) == dict.fromkeys(damaged, "different")
    assert {row["key"]["id"] for row in found.rows if row["table"] == "t"} == {
        "5000", "-5", str(1 << 50)}
    assert unequal(run("apply", *options).expect(0)) == dict.fromkeys(damaged, "repaired")
    assert query("b.db", "") == query("c.db", "") == query("s.db", "")
    assert not list(files.glob("saved/*"))


def test_the_source_digests_once_for_all_targets(files):
    def count_digests(*arguments):
        log = program.run("diff", "-vv", "--hash", "sha256", "-t", "bag", *arguments).stderr
        return len(re.findall(r"query: source: .*GROUP BY", log))

    one = count_digests("s.db", "a.db")
    assert count_digests("s.db", "--target=a.db", "--target=b.db", "--target=c.db") == one > 0


def test_a_digest_of_other_columns_is_not_reused(files):
    query("a.db", "ALTER TABLE t DROP COLUMN v")
    query("b.db", "UPDATE t SET v = 'x' WHERE id = 4000")
    result = run("diff", "-t", "t").expect(1)
    assert [(row["target"], row["key"]) for row in result.rows] == [("b.db", {"id": "4000"})]


def test_failing_targets_do_not_stop_the_others(files):
    damage()
    (files / "broken.db").write_text("no database" * 100)
    result = run("apply", targets=["absent", "b", "broken", "c"]).expect(2)
    assert [(entry["target"], entry["status"]) for entry in result.run["targets"]] == [
        ("absent.db", 2), ("b.db", 0), ("broken.db", 2), ("c.db", 0)]
    assert [entry["target"] for entry in result.objects if entry["type"] == "error"] == [
        "absent.db", "broken.db"]
    assert result.stderr.count("error: ") == 2 and "absent.db" in result.stderr
    assert query("b.db", "") == query("c.db", "") == query("s.db", "")


def test_max_deletes_guards_every_target(files):
    damage()
    assert unequal(run("apply", "--max-deletes", "1").expect(2))["c.db", "t"] == "failed"
    assert len(query("c.db", "")[0]) == ROWS + 2


def test_scripts_and_undo_scripts_are_kept_by_target(files):
    damage()
    before = query("b.db", "")
    run("plan").expect_error("-o")
    run("plan", "-o", "a.db").expect_error("directory")
    run("plan", "-o", "scripts").expect(1)
    run_script("c.db", files / "scripts/c.db.sql")
    assert query("c.db", "") == query("s.db", "")
    run("apply", "--undo", "undo").expect(0)
    for script in sorted(files.glob("undo/b.db/*.sql")):
        run_script("b.db", script)
    assert query("b.db", "") == before


def test_reports_show_tables_by_target(files):
    damage()
    text = run("diff", "--summary", form="text").expect(1).stdout
    assert re.findall("^== (.*)", text, re.MULTILINE) == ["a.db", "b.db", "c.db"]
    assert re.search(r"\nb.db +different +3 tables: 1 equal, 2 different\n", text)
    page = run("diff", form="html", targets=["b", "c", "<gone>"]).expect(2).stdout
    assert page.count("<html") == page.count("</html>") == 1 and "<gone>" not in page
    ids = re.findall(r'<section id="(.*?)"', page)
    assert len(set(ids)) == 4 and set(ids) == set(re.findall(r'href="#(.*?)"', page))
    assert "different: c.db: t: " in run("diff", "-q").expect(1).stderr


def test_metrics_cover_all_targets(files):
    damage()
    run("diff", "--metrics", "c.db").expect_error("would replace")
    run("diff", "--metrics", "fleet.prom").expect(1)
    series = re.findall(r'^\w+\{(.*verdict="different".*)\} 1$', (files / "fleet.prom").read_text(),
                        re.MULTILINE)
    assert sorted(re.search('target="(.*?)"', labels)[1] for labels in series) == [
        "b.db", "b.db", "c.db", "c.db"]


def test_an_interrupted_run_resumes_every_target(files):
    damaged = damage()
    with Background(None, "diff", "--checkpoint", "saved", "--target=b.db", source="s.db",
                    target="--target=c.db") as background:
        background.read_log_until('compared "', 3)
        background.send(signal.SIGINT)
        interrupted = background.finish().expect(2)
    assert {entry["verdict"] for entry in interrupted.run["targets"]} == {"failed"}
    assert len(list(files.glob("saved/*.checkpoint"))) == 2
    resumed = run("diff", "--checkpoint", "saved", targets="bc").expect(1)
    assert unequal(resumed) == dict.fromkeys(damaged, "different")
    assert any("compared_since" in entry for entry in resumed.objects)


def test_targets_in_a_job_file_and_on_the_command_line(files):
    def targets(*arguments):
        result = program.run("diff", "--format", "jsonl", "-t", "t", *arguments).expect(0)
        return [entry["target"] for entry in result.run["targets"]]

    (files / "job").write_text("[tablemend]\nsource = s.db\ntarget = a.db\ntarget = b.db\n")
    assert targets("--job", "job") == targets("s.db", "a.db", "--target", "b.db") == [
        "a.db", "b.db"]
    assert targets("--job", "job", "--target", "c.db") == ["c.db"]
    assert targets("--job", "job", "s.db", "c.db") == ["c.db"]
    program.run("diff", "s.db", "a.db", "b.db").expect_error("was given 3", "--target")
    run("diff", targets="aba").expect_error("given twice")
    run("diff", "--two-way").expect_error("several targets")
    run("diff", "--all-databases").expect_error("needs a MySQL")


def test_json_lines_end_with_the_run(files):
    result = program.run("diff", "--format", "jsonl", "s.db", "a.db").expect(0)
    assert (result.run["verdict"], result.run["verdicts"]) == ("equal", {"equal": 3})
    assert all(0 <= seconds <= result.run["seconds"] for seconds in result.durations)
    assert len(result.durations) == 3 and result.tables["t"]["target"] == "a.db"
    for mistake in ["absent.db"], ["a.db", "--jobs", "0"]:
        failed = program.run("diff", "--format", "jsonl", "s.db", *mistake).expect(2)
        assert failed.run["verdict"] == "failed"
        assert failed.run["error"] == failed.objects[-1]["error"]


def url(server, database=""):
    return f"postgresql://{server.user}:{server.password}@{server.host}:{server.port}/{database}"


@pytest.fixture(scope="module")
def postgresql_servers():
    with replication.started("postgresql", 3) as started:
        for server in started:
            server.sql("CREATE DATABASE shop")
            server.sql("CREATE SCHEMA old; CREATE TABLE t (id int PRIMARY KEY, v int);"
                       "CREATE TABLE old.t (LIKE t INCLUDING ALL);"
                       "INSERT INTO t SELECT i, 0 FROM generate_series(1, 50) i", "shop")
        yield started


@pytest.mark.xdist_group("fleet-postgresql")
def test_postgresql_names_have_three_parts(postgresql_servers):
    source, target, _ = postgresql_servers

    def diff(*options):
        return program.run("diff", "--format", "jsonl", "--all-databases", url(source), url(target),
                           *options)

    assert diff().expect(0).verdicts == {"shop.public.t": "equal", "shop.old.t": "equal"}
    program.run("diff", url(source, ""), url(target, ""), PGDATABASE="postgres").expect_error(
        "use --all-databases")
    assert list(diff("-t", "shop.old.t").expect(0).tables) == ["shop.old.t"]
    assert list(diff("--exclude", r"^shop\.public\.").expect(0).tables) == ["shop.old.t"]
    assert diff("-t", "shop.t=shop.old.t").expect(1).rows[0]["table"] == "shop.public.t"


@pytest.mark.xdist_group("fleet-postgresql")
def test_postgresql_subscribers_and_standbys_are_found(postgresql_servers):
    top, middle, bottom = postgresql_servers
    for above, below in (top, middle), (middle, bottom):
        above.sql("CREATE PUBLICATION everything FOR ALL TABLES", "shop")
        below.sql(f"CREATE SUBSCRIPTION feed CONNECTION '{url(above, 'shop')}?application_name="
                  f"below:{below.port}' PUBLICATION everything WITH (copy_data = false)", "shop")
        wait_until(lambda: above.sql("SELECT count(*) FROM pg_stat_replication") == "1\n")
    for server in postgresql_servers:
        server.sql("CREATE ROLE checker SUPERUSER LOGIN PASSWORD 'same'")
    source = f"postgresql://checker:same@{top.host}:{top.port}/"
    bottom.sql("UPDATE t SET v = 1 WHERE id = 7", "shop")
    middle.sql("DELETE FROM t WHERE id = 8", "shop")

    def everywhere(command, database=""):
        return program.run(command, "--format", "jsonl", "--all-replicas", source + database,
                           *([] if database else ["--all-databases"]))

    with contextlib.closing(psycopg2.connect(f"{source}shop?replication=database")):
        assert len(everywhere("diff").expect(1).rows) == 3  # as a subscriber starts to connect
    everywhere("apply").expect(0)
    rows = {server.sql("SELECT * FROM t ORDER BY 1", "shop") for server in postgresql_servers}
    assert len(rows) == 1

    standby = servers.start("postgresql", replication.CACHE_MB, {"wal_level": "logical"}, top)
    try:
        wait_until(lambda: top.sql("SELECT count(*) FROM pg_stat_replication") == "2\n")
        everywhere("diff", "shop").expect_error("cannot identify replica number 1")
        standby.sql(f"ALTER SYSTEM SET primary_conninfo = '{url(top)}?application_name="
                    f"standby:{standby.port}'; SELECT pg_reload_conf()")
        wait_until(lambda: "standby" in top.sql("SELECT application_name FROM pg_stat_replication"))
        assert len(everywhere("diff", "shop").expect(0).run["targets"]) == 3
    finally:
        standby.stop()
    bottom.sql("ALTER SUBSCRIPTION feed DISABLE", "shop")
    wait_until(lambda: middle.sql("SELECT count(*) FROM pg_stat_replication") == "0\n")
    everywhere("diff", "shop").expect_error("cannot identify the replica feed")
