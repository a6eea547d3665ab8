"""--run-time, --checkpoint and --counts-only on a tree of replicas."""

import contextlib
import itertools

import pytest

from support import tree as trees

pytestmark = pytest.mark.xdist_group("fleet-windows")


@pytest.fixture(scope="module")
def started():
    with trees.started("mariadb") as tree:
        yield tree


def fill(tree, log_format):
    tree.start(log_format)
    tree.fill("a.hot", 10)
    tree.fill("b.orders", 50)
    tree.fill("b.bag", 50, key="INTEGER, KEY (id)")
    tree.fill("c.people", 10)
    tree.first.query("UPDATE b.orders SET note = 'wrong' WHERE id = 40")
    tree.chained.query("DELETE FROM b.bag WHERE id = 3")
    return tree


def verdicts(result, table):
    return sorted(entry["verdict"] for entry in result.objects
                  if entry["type"] == "table" and entry["table"] == table)


@contextlib.contextmanager
def held_back(tree):
    """Keep the first replica, and so the chained one, from applying anything."""
    with contextlib.closing(tree.first.connect("a")) as session:
        session.cursor().execute("LOCK TABLES hot READ")
        tree.primary.query("UPDATE a.hot SET n = n + 1 WHERE id = 0")
        yield


@pytest.mark.parametrize(("command", "log_format"), [("diff", "MIXED"), ("apply", "ROW")])
def test_windows_reach_the_end(started, tmp_path, command, log_format):
    """The queries sleep, so that the first window is too short. The windows grow slowly, as a busy
    machine may need a second just to connect."""
    tree = fill(started, log_format)
    slow = "(SELECT SLEEP(0.2) FROM information_schema.engines LIMIT 1) = 0"
    options = "--checkpoint", tmp_path / "windows", "--where", slow
    unfinished, finished = ["a"], set()
    with tree.writing("a.hot", [1, 2]):
        for window in itertools.count():
            result = tree.run(command, *options, "--run-time", 1 + window // 4)
            assert result.status < 2, str(result)
            tables = [entry for entry in result.objects if entry["type"] == "table"]
            assert tables[0]["database"] == unfinished[0]
            for entry in tables:
                name = entry["target"], entry["table"]
                assert "compared_since" in entry or name not in finished
                if entry["verdict"] != "partial":
                    finished.add(name)
            unfinished = [entry["database"] for entry in tables if entry["verdict"] == "partial"]
            if not unfinished:
                break
    assert window > 0 and not list((tmp_path / "windows").iterdir())
    if command == "apply":
        tree.assert_equal()
    else:
        assert verdicts(result, "b.orders") == verdicts(result, "b.bag") == [
            "different", "equal", "equal"]


@pytest.mark.parametrize("arguments", [["diff", "--max-lag", "1"], ["apply", "--wait", "9999"],
                                       ["diff", "--counts-only", "--max-lag", "1"]], ids=" ".join)
def test_window_ends_although_a_replica_does_not_catch_up(started, arguments):
    tree = fill(started, "ROW")
    with held_back(tree):
        result = tree.run(*arguments, "--run-time", "1").expect(1)
    assert verdicts(result, "b.orders") == ["partial"] * 3


def test_counts_of_a_fleet(started):
    result = fill(started, "ROW").run("diff", "--counts-only", "--max-load", "99").expect(1)
    assert verdicts(result, "b.bag") == ["different", "partial", "partial"]
    assert verdicts(result, "b.orders") == ["partial"] * 3
