"""What is printed where, in text and in JSON Lines, and the exit statuses."""

import json
import re

import pytest

from support import program
from support.matrix import SAME, on
from support.pair import ID_AND_TEXT


def test_json_lines_hold_the_rows_and_then_the_summary(pair):
    pair.create("id INTEGER PRIMARY KEY, qty INTEGER, note TEXT, photo BLOB",
                [(7, 3, "same", None), (8, 1, None, b"\x00\xab"), (10, 0, "", b"")],
                [(7, 4, "same", None), (9, 2, "gone", b""), (10, 0, "", b""), (11, 0, "", b"")],
                "orders")
    *rows, summary = pair.diff().expect(1).objects
    rows = {row["key"]["id"]: row for row in rows}
    assert rows["7"] == {"type": "row", "table": "orders", "change": "update", "key": {"id": "7"},
                         "columns": {"qty": {"source": "3", "target": "4"}}}
    assert rows["8"]["change"] == "insert" and rows["8"]["columns"].items() >= {
        "qty": {"source": "1"}, "note": {"source": None}, "photo": {"source": r"\x00ab"}}.items()
    assert rows["9"]["change"] == "delete" and rows["9"]["columns"].items() >= {
        "qty": {"target": "2"}, "note": {"target": "gone"}, "photo": {"target": r"\x"}}.items()
    assert summary.items() >= {
        "type": "table", "table": "orders", "verdict": "different", "source_rows": 3,
        "target_rows": 4, "inserts": 1, "updates": 1, "deletes": 2}.items()


@on(*SAME)
def test_row_counts_are_exact_with_checksums(pair):
    pair.create(ID_AND_TEXT, [(key, "a") for key in range(3000)],
                [(key, "a") for key in range(5, 3002)])
    summary = pair.diff().expect(1).tables["t"]
    assert (summary["source_rows"], summary["target_rows"]) == (3000, 2997)


def test_keyless_rows_come_with_their_copies(pair):
    pair.create("v TEXT", [("a",)] * 5, [("a",)] * 2)
    row, summary = pair.diff().expect(1).objects
    assert row == {"type": "row", "table": "t", "change": "insert", "key": {}, "copies": 3,
                   "columns": {"v": {"source": "a"}}}
    assert summary["inserts"] == 3


@pytest.mark.parametrize("options", [[], ["--format", "text"]])
def test_text_shows_the_key_and_only_the_differing_values(pair, options):
    pair.create("id INTEGER PRIMARY KEY, colour TEXT, shape TEXT",
                [(4711, "crimson", "oblong")], [(4711, "teal", "oblong")], "paints")
    report = pair.run("diff", *options).expect(1).stdout
    for word in "paints", "4711", "colour", "crimson", "teal":
        assert word in report
    assert "oblong" not in report


@pytest.mark.parametrize("form", ["text", "jsonl"])
def test_summary_leaves_out_the_rows(pair, form):
    pair.plant_one_of_each("orders")
    report = pair.run("diff", "--summary", "--format", form).expect(1).stdout
    assert "orders" in report
    assert not re.search("right|wrong|absent|surplus", report)


def test_quiet_run_of_equal_tables_has_no_messages(pair):
    pair.create(ID_AND_TEXT, [(1, "a")], [(1, "a")])
    assert pair.run("diff", "-q").expect(0).stderr == ""


@on(*SAME)
def test_queries_are_shown_on_stderr_on_request(pair):
    pair.plant_one_of_each()
    plain, verbose, traced = (pair.diff(*options).expect(1) for options in ([], ["-v"], ["-vv"]))
    assert plain.rows == verbose.rows == traced.rows
    assert "SELECT" in traced.stderr and "SELECT" not in plain.stderr + verbose.stderr


def test_control_characters_stay_data(pair):
    name, value = "a\x1b[2Jb", "\x1b]0;title\x07 \r\x08\x00 \x9b31m \"quoted\" \\ \n"
    pair.create(f'id INTEGER PRIMARY KEY, "{name}" TEXT', [(1, value)], [(1, "")], name)
    text = pair.run("diff", "-vv").expect(1)
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", text.stdout + text.stderr)
    row, = pair.diff().rows
    assert (row["table"], row["columns"][name]["source"]) == (name, value)


def test_plan_on_stdout_sends_the_report_to_stderr(pair):
    pair.plant_one_of_each()
    result = pair.run("plan", "--format", "jsonl", "--summary").expect(1)
    report = [json.loads(line) for line in result.stderr.splitlines() if line.startswith("{")]
    assert [(entry["type"], entry["verdict"]) for entry in report] == [
        ("table", "different"), ("run", "different")]
    pair.script.write_text(result.stdout)
    pair.replay()
    pair.assert_equal()


@pytest.mark.parametrize("command", ["diff", "plan"])
def test_output_that_cannot_be_written_is_an_error(pair, command):
    pair.plant_one_of_each()
    with open("/dev/full", "wb") as full:
        pair.run(command, stdout=full).expect_error()


def test_options_may_stand_anywhere(pair):
    pair.plant_one_of_each()
    pair.plant_one_of_each("other")
    result = program.run("diff", "--summary", pair.source.url(), "-t", "t", pair.target.url(),
                         "--format=jsonl")
    assert [entry["table"] for entry in result.expect(1).objects] == ["t"]


@pytest.mark.parametrize(("option", "word"), [
    ("--help", "--table"), ("--version", "tablemend"),
    ("--version", "drivers: sqlite csv postgresql")])
def test_help_and_version(option, word):
    assert word in program.run(option).expect(0).stdout
