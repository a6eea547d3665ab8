"""What the reports lead with, which numbers they show, and how they explain a status."""

import re

import pytest

from support.matrix import on
from support.pair import ID_AND_TEXT

FORMS = pytest.mark.parametrize("form", ["text", "html"])


def shown(pair, command, form, *options):
    """The report as plain words, with single spaces."""
    report = pair.run(command, "--format", form, *options).stdout
    if form == "html":
        report = re.sub(r"<[^>]*>", " ", report).replace("&gt;", ">").replace("&quot;", '"')
    return " ".join(report.split())


@FORMS
@on("sqlite-postgresql")
def test_harmless_notes_on_types_are_counted(pair, form):
    pair.create("id INTEGER PRIMARY KEY, a TEXT, b TEXT, c TEXT", [(1, "x", "x", "long")],
                [(1, "x", "x", "lo")], "t",
                "id BIGINT PRIMARY KEY, a VARCHAR(9), b VARCHAR(8), c VARCHAR(2)")
    report = shown(pair, "diff", form)
    assert re.search(r"t different .* 2 harmless notes on types; -v lists them .*column \"c\" is ",
                     report)
    assert 'column "a"' not in report
    verbose = shown(pair, "diff", form, "-v")
    assert 'column "a"' in verbose and "harmless note" not in verbose
    assert {entry["name"] for entry in pair.diff().objects if entry.get("object") == "type"} == {
        "a", "b", "c"}


def test_a_long_report_begins_and_ends_with_the_totals(pair):
    pair.create(ID_AND_TEXT, table="a")
    pair.create(ID_AND_TEXT, [(key, "v") for key in range(30)], [], "b")
    lines = pair.run("diff").expect(1).stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:3]] == [["b", "different"], ["a", "equal"]]
    assert lines[4] == lines[-1] == "2 tables: 1 equal, 1 different"


def test_compared_columns_are_counted(pair):
    pair.create("id INTEGER PRIMARY KEY, a TEXT, b TEXT, c TEXT, d TEXT", [(1, *"abcd")], [(1,)],
                "t", "id INTEGER PRIMARY KEY")
    for form in "text", "html":
        report = shown(pair, "diff", form)
        assert "only 1 of 5 columns was compared" in report and "only the schema" not in report
    table = pair.diff().expect(1).tables["t"]
    assert (table["compared_columns"], table["source_columns"]) == (1, 5)


def test_target_table_is_named(pair):
    pair.source.create("o", ID_AND_TEXT, [(1, "a")])
    pair.target.create("p0", ID_AND_TEXT, [(1, "a")])
    pair.target.create("p1", ID_AND_TEXT, [(1, "b")])
    options = "-t", "o=p0", "-t", "o=p1"
    for form in "text", "html":
        assert "o -> p1 different 1 1 0 1 0" in shown(pair, "diff", form, *options)
        assert "o -> p0 equal" in shown(pair, "diff", form, *options)
    assert [(entry["type"], entry["table"], entry["target_table"])
            for entry in pair.diff(*options).objects] == [
        ("table", "o", "p0"), ("row", "o", "p1"), ("table", "o", "p1")]


@pytest.mark.parametrize("options", [(), ("--no-delete",), ("--two-way",)])
def test_repaired_table_shows_its_new_count(pair, options):
    pair.create(ID_AND_TEXT, [(key, "v") for key in (1, 2, 3, 4)], [(1, "v"), (9, "v")])
    table = pair.apply(*options).tables["t"]
    counts = [side.query("SELECT count(*) FROM t")[0][0] for side in pair.sides]
    assert (table["source_rows"], table["target_rows"]) == (4, 2)
    assert [table["source_rows_after"], table["target_rows_after"]] == counts
    for form in "text", "html":
        for side in pair.sides:
            side.rewind()
        line = "t {} {} {} ".format(table["verdict"], *counts)
        assert line in shown(pair, "apply", form, *options)


@FORMS
def test_counts_under_where_are_explained(pair, form):
    pair.create(ID_AND_TEXT, [(1, "new"), (2, "new")], [(1, "old"), (2, "old")])
    assert "a row is compared if it matches on either side" in shown(
        pair, "diff", form, "--where", "v = 'old'")


@pytest.mark.parametrize(("arguments", "line"), [
    (["diff", "-t", "t"], "different: t: 1 delete, 1 update, 1 insert"),
    (["apply", "-t", "t", "--no-delete"], "different: t: 1 delete (left out), 1 update, 1 insert"),
    (["apply", "-t", "narrow"],
     'different: narrow: column "v" (VARCHAR(100)) is only in the source'),
    (["apply", "--include", "absent"], "missing: absent: table is only in the source"),
    (["diff", "-t", "t", "--limit", "1"], "stopped by --limit, so more rows may differ"),
    (["apply", "-t", "t", "--two-way"], "; 1 conflict"),
])
def test_status_1_has_a_reason(pair, arguments, line):
    pair.plant_one_of_each()
    pair.create(ID_AND_TEXT, table="narrow", target_columns="id INTEGER PRIMARY KEY")
    pair.source.create("absent", ID_AND_TEXT)
    quiet = pair.run(*arguments, "-q").expect(1)
    assert quiet.stdout == "" and quiet.stderr.endswith(line + "\n")
    for side in pair.sides:
        side.rewind()
    (name, table), = pair.run(*arguments, "--format", "jsonl").expect(1).tables.items()
    assert quiet.stderr.endswith(f"tablemend: {table['verdict']}: {name}: {table['reason']}\n")


@on("postgresql")
def test_error_before_any_table_is_in_every_format(pair, closed_port):
    url = pair.target.url(port=closed_port)
    result = pair.diff(target=url).expect_error("connect")
    entry, = result.objects
    assert (entry["type"], entry["table"]) == ("error", None) and entry["error"] in result.stderr
    page = pair.run("diff", "--format", "html", target=url).expect(2).stdout
    assert "No table was compared" in page and "connect" in page and page.endswith("</html>\n")
    assert pair.diff("--jobs", "none").expect(2).objects[0]["type"] == "error"


def test_failed_table_has_its_hint_in_json_lines(pair):
    pair.plant_one_of_each()
    result = pair.apply("--max-deletes", "0").expect(2)
    entry, = (entry for entry in result.objects if "error" in entry)
    assert f"hint: {entry['hint']}" in result.stderr
