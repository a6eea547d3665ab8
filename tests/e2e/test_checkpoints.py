"""--checkpoint: an interrupted comparison resumes, but only with the same tables and options."""

import re
import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from support.background import Background
from support.changes import delete, insert, ordered, reported, update
from support.matrix import cases, on
from support.proxy import Proxy

ROWS = 1500
DIGEST = re.compile(rb"FROM \S*orders\b.*GROUP BY", re.DOTALL)
# The first chunk alone has no lower bound.
LATER_CHUNK = re.compile(rb"FROM \S*orders\b.*\bk[\"`] >", re.DOTALL)
WIDE_CHUNK = b"tablemend_segments"  # the first is too small to be one


@pytest.fixture
def checkpoint(tmp_path):
    return tmp_path / "search.checkpoint"


def plant_orders(pair, key_type="INTEGER", target_key_type=None):
    """Return the changes, by n, but for two early rows that the target lacks; and those rows."""
    columns = "k {} PRIMARY KEY, n INTEGER, v VARCHAR(20)"
    rows = [(n if key_type == "INTEGER" else f"{'aB'[n % 2]}{n:04}", n, "same")
            for n in range(ROWS)]
    pair.create(columns.format(key_type), rows, rows, "orders",
                columns.format(target_key_type or key_type))
    pair.target.execute("DELETE FROM orders WHERE n IN (10, 11, 12, 13, 1400)")
    pair.source.execute("DELETE FROM orders WHERE n IN (20, 21)")
    return ordered([*(insert(n, "orders") for n in (10, 11, 1400)),
                    delete(20, "orders"), delete(21, "orders")]), rows[12:14]


@contextmanager
def interrupt_diff(pair, options, how):
    """Stop a diff when it asks the source for its second chunk: by a signal, or by a cut.

    Give the URL that it had for the source, and the list of the requests that go there next.
    """
    def on_request(request):
        if LATER_CHUNK.search(request) or WIDE_CHUNK in request:
            if how:
                run.send(how)
            return True
        if how == signal.SIGKILL and DIGEST.search(request):
            time.sleep(1.1)  # so that the end of this chunk triggers a save
        return False

    with Proxy(pair.source.server, on_request=on_request) as proxy:
        source = proxy.plain_url(pair.source)
        with Background(pair, "diff", *options, source=source) as run:
            run.finish(killed=True).expect(-how if how == signal.SIGKILL else 2)

        requests = []
        proxy.on_request = requests.append
        yield source, requests


@cases({
    "integer, cut": (["postgresql", "mariadb", "postgresql-sqlite"], None, "INTEGER"),
    "integer, interrupted": (["mariadb-sqlite"], signal.SIGINT, "INTEGER"),
    "integer, killed": (["postgresql-sqlite"], signal.SIGKILL, "INTEGER"),
    "text, cut": (["postgresql", "mariadb"], None, "{exact_text}"),
    "text, killed": (["mariadb"], signal.SIGKILL, "{linguistic_text}"),
    "unlike collations, cut": (["postgresql-mariadb", "mariadb-sqlite"], None,
                               "{exact_text}", "{linguistic_text}"),
    "unlike collations, interrupted": (["postgresql"], signal.SIGTERM,
                                       "{linguistic_text}", "{exact_text}"),
})
def test_comparison_resumes(pair, case, checkpoint):
    how, *key_types = case
    changes, mended = plant_orders(pair, *key_types)
    options = ("--checkpoint", checkpoint, "--jobs", 1)
    with interrupt_diff(pair, options, how) as (source, requests):
        pair.target.insert("orders", mended)
        result = pair.diff(*options, source=source).expect(1)

    assert reported(result, "n") == changes, str(result)
    assert LATER_CHUNK.search(next(filter(DIGEST.search, requests)))
    summary = result.tables["orders"]
    assert summary["source_rows"] == ROWS - 2
    # Rows are counted when they are scanned, which for the repaired ones may be in either run.
    assert ROWS - 5 <= summary["target_rows"] <= ROWS - 3
    assert not list(checkpoint.parent.glob(checkpoint.name + "*"))


# SQLite fails at a row whose n is -1.
FRAGILE = ("--source-where", "abs(-9223372036854775807 + min(n, 0)) > 0", "--jobs", 1)


@pytest.fixture
def failed_run(pair, checkpoint):
    """The options of a run that failed in its second table, for a cause that is now gone."""
    pair.create("k INTEGER PRIMARY KEY, n INTEGER", [(1, 1), (2, 2)], [(1, 1), (2, 3)], "early")
    plant_orders(pair)
    options = ("--checkpoint", checkpoint, *FRAGILE)
    pair.source.execute("UPDATE orders SET n = -1 WHERE k = 1000")
    assert pair.diff(*options).expect(2).verdicts == {"early": "different", "orders": "failed"}
    pair.source.execute("UPDATE orders SET n = 1000 WHERE k = 1000")
    return options


def test_compared_rows_are_not_compared_again(pair, failed_run, checkpoint):
    pair.target.execute("UPDATE early SET n = 9 WHERE k = 1",
                        "UPDATE orders SET v = 'changed' WHERE k IN (100, 1200)")
    result = pair.diff(*failed_run).expect(1)
    assert [change for change in reported(result) if change.kind == "update"] == ordered(
        [update(2, "n", table="early"), update(1200, "v", table="orders")])
    assert {table: (summary["source_rows"], summary["target_rows"])
            for table, summary in result.tables.items()} == {
        "early": (2, 2), "orders": (ROWS - 2, ROWS - 5)}
    assert not checkpoint.exists()


@on("sqlite", "sqlite-postgresql")
def test_resumed_apply_writes_the_current_values(pair, checkpoint):
    plant_orders(pair)
    options = ("--checkpoint", checkpoint, *FRAGILE)
    pair.source.execute("UPDATE orders SET n = -1 WHERE k = 1000")
    pair.apply(*options).expect(2)
    pair.source.execute("UPDATE orders SET n = k, v = 'newer' WHERE k IN (10, 1000)")
    assert "resuming" in pair.apply(*options).expect(0).stderr
    pair.assert_equal()
    assert not checkpoint.exists()


def test_side_effects_of_an_interrupted_apply_are_found(pair, checkpoint):
    rows = [(k, k) for k in range(200)]
    pair.create("k INTEGER PRIMARY KEY, n INTEGER", rows, rows, "bystander")
    pair.create("k INTEGER PRIMARY KEY, n INTEGER", rows, rows[1:], "watched")
    # The comparison of the bystander then fails, as the run is about to find the damage.
    pair.target.execute("CREATE TRIGGER meddle AFTER INSERT ON watched"
                        " BEGIN UPDATE bystander SET n = -1 WHERE k = 7; END")
    options = ("--checkpoint", checkpoint, "--triggers", "fire", "--target-where", FRAGILE[1])
    assert pair.apply(*options).expect(2).verdicts["bystander"] == "failed"
    pair.target.execute("UPDATE bystander SET n = 0 WHERE k = 7")
    assert "resuming" in pair.apply(*options).expect(0).stderr
    pair.assert_equal()


def assert_refused(pair, checkpoint, options, reason):
    before = checkpoint.read_bytes()
    pair.run("diff", *options).expect_error(checkpoint.name, reason)
    assert checkpoint.read_bytes() == before


@pytest.mark.parametrize(("more", "reason"), [
    (["--where", "k > 0"], "options"),
    (["--trim"], "options"),
    (["--hash", "sha256"], "options"),
    (["--ignore-columns", "n"], "cannot resume"),
    (["--table", "orders"], "cannot resume"),
])
def test_other_options_are_refused(pair, failed_run, checkpoint, more, reason):
    assert_refused(pair, checkpoint, [*failed_run, *more], reason)


def test_other_databases_are_refused(pair, failed_run, checkpoint):
    pair.source, pair.target = pair.target, pair.source
    assert_refused(pair, checkpoint, failed_run, "cannot resume")


def test_newer_format_is_refused(pair, failed_run, checkpoint):
    with closing(sqlite3.connect(checkpoint)) as file:
        version, = file.execute("PRAGMA user_version").fetchone()
        file.execute(f"PRAGMA user_version = {version + 1}")
    assert_refused(pair, checkpoint, failed_run, "newer")


@pytest.mark.parametrize("content", [b"x", b"notes\n" * 100, None],
                         ids=["one byte", "text", "database"])
def test_other_file_is_refused(pair, checkpoint, content):
    pair.plant_one_of_each()
    checkpoint.write_bytes(content or pair.target.path.read_bytes())
    assert_refused(pair, checkpoint, ["--checkpoint", checkpoint], "not a checkpoint file")
