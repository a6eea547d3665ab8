"""What a person sees: the text report, colour, the progress line, suggestions and prompts."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import program
from support.database import Sql
from support.examples import ROOT
from support.matrix import SERVERS, on
from support.pair import ID_AND_TEXT
from support.terminal import HARMFUL, STYLE, Terminal, on_terminal, width

NASTY = "\x1b[2J\x07\r\x9b31m\u202e\u2066\u200f\x7f"


def test_verdicts_come_first_and_the_rows_last(pair):
    pair.create("id INTEGER PRIMARY KEY, status TEXT, qty INTEGER, same TEXT",
                [(7, "paid", 3, "x"), (8, "new", 10, "x"), (1000, None, 1, "y")],
                [(7, "open", 4, "x"), (8, "new", 2, "x"), (9, "", 250, "z")], "orders")
    pair.create(ID_AND_TEXT, [(key, "a") for key in range(1200)],
                [(key, "a") for key in range(1200)], "genres")
    pair.create("v TEXT", [("a",)] * 3, [("a",)], "tags")
    summary = """\
table     verdict    in source  in target  deletes  updates  inserts
orders    different          3          3        1        2        1
  qty                                                     2
  status                                                  1
tags      different          3          1        0        0        2
genres    equal          1,200      1,200

3 tables: 1 equal, 2 different
"""
    assert pair.run("diff").expect(1).stdout == summary + """
orders: 1 delete, only in the target
   id  status  qty  same
-   9  ''      250  'z'

orders: 2 updates
   id  column  source  target
~   7  status  'paid'  'open'
~   7  qty     3       4
~   8  qty     10      2

orders: 1 insert, only in the source
     id  status  qty  same
+  1000  NULL      1  'y'

tags: 2 inserts
   copies  v
+       2  'a'
"""
    assert pair.run("diff", "--summary").stdout == summary
    report = pair.run("apply", "--no-delete", "-t", "orders").expect(1).stdout
    assert "\n\norders: 1 delete left out\norders: 3 rows committed\n\n" in report


def test_the_manuals_sample_is_what_the_program_prints(pair):
    manual = (Path(__file__).parents[2] / "man" / "tablemend-output.5").read_text()
    sample = re.search(r"\.Sh TEXT\n.*?\.Bd .*?\n(.*?)\.Ed", manual, re.DOTALL)[1]
    pair.create(ID_AND_TEXT, *[[(1, "a"), (2, "b"), (3, "c")]] * 2, "customers")
    pair.create("id INTEGER PRIMARY KEY, customer_id INTEGER, status TEXT, quantity INTEGER",
                table="orders")
    pair.execute("WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 100000)"
                 " INSERT INTO orders SELECT i, 1 + i % 3, 'shipped', 1 + i % 5 FROM n")
    pair.target.execute("UPDATE orders SET status = 'pending' WHERE id = 4711",
                        "DELETE FROM orders WHERE id IN (52000, 52001)")
    assert pair.run("diff").stdout == sample.replace(r"\(aq", "'").replace(r"\(ti", "~")


def test_two_way_rows_say_where_they_go_and_why(pair):
    pair.plant_one_of_each()
    report = pair.run("diff", "--two-way").expect(1).stdout
    assert re.search(r"t: 1 insert in the source\n.*\n\+ +4  'surplus'\n", report)
    assert re.search(r"t: 1 insert in the target\n.*\n\+ +3  'absent'\n", report)
    assert re.search(r"t: conflicts .*\n#  \w.*\n.*\n! +2  v +'right'  'wrong'\n", report)
    assert re.search(r"conflicts\nt +conflict +4 +4 +0 +0 +2 +1\n  v +0 +1\n", report)


@pytest.mark.parametrize("columns", [60, 132])
def test_columns_align_by_display_width_and_fit(pair, columns):
    values = ["plain", "坂本龍一", "e\u0301e\u0301e\u0301", "😀😀", "語" * 200, "a\tb", "x" * 5000]
    pair.create('id INTEGER PRIMARY KEY, "名前" TEXT', enumerate(values),
                [(key, "#") for key in range(len(values))])
    pair.create("id INTEGER PRIMARY KEY, " + ", ".join(f"c{n} TEXT" for n in range(12)),
                [(key, *(f"<{key}.{n}>" for n in range(12))) for key in range(120)], [], "wide")
    screen = on_terminal(pair, "diff", columns=columns).screen
    rows = screen[screen.index("\nt: ") + 1:].splitlines()
    updates = [line for line in rows if line.startswith("~")]
    assert len(updates) == len(values)
    assert {width(line[:line.index("'#'")]) for line in updates} == {rows[1].index("target")}
    assert max(map(width, rows)) <= columns
    assert sorted(re.findall(r"<(\d+\.\d+)>", screen)) == sorted(
        f"{key}.{n}" for key in range(120) for n in range(12))


def test_unequal_values_never_look_alike(pair):
    long = "lorem ipsum " * 500
    cases = [(long + "A" + long, long + "B" + long), (long, long[:-1]), ("語" * 99, "語" * 98),
             (bytes(999) + b"\1", bytes(999) + b"\2"), ("\n", "\\n"), (None, "NULL"), (1, 1.0),
             ("1", 1), ("\u00e9", "e\u0301"), ("a b", "a\u00a0b"), ("ab", "a\u200bb"),
             ("\x01" * 90 + "a", "\x01" * 90 + "b"), ("a" + "\u0301" * 9999, "b")]
    pair.create("id INTEGER PRIMARY KEY, v", *(enumerate(side) for side in zip(*cases)))
    for report in pair.run("diff").stdout, on_terminal(pair, "diff", columns=50).screen:
        lines = [line for line in report.splitlines() if line.startswith("~")]
        shown = [re.split("  +", line)[3:] for line in lines]
        assert len(shown) == len(cases) and max(map(len, lines)) < 600
        assert all(source != target for source, target in shown), report
        assert "m Alo" in shown[0][0] and "m Blo" in shown[0][1]
        assert shown[8:11] == [[r"'\u00e9'", r"'e\u0301'"], ["'a b'", r"'a\u00a0b'"],
                               ["'ab'", r"'a\u200bb'"]]


def test_colour_marks_the_difference_on_a_terminal_only(pair):
    pair.create(ID_AND_TEXT, [(1, "a red hat")], [(1, "a blue hat")])
    plain = pair.run("diff", TERM="xterm").stdout
    coloured = on_terminal(pair, "diff")
    assert "\x1b" not in plain and coloured.screen == plain
    assert re.findall("\x1b\\[7m(.*?)\x1b\\[27m", coloured.raw) == ["red", "blue"]
    for terminal in (on_terminal(pair, "diff", NO_COLOR="1"),
                     on_terminal(pair, "diff", TERM="dumb"),
                     on_terminal(pair, "diff", "--color", "never")):
        assert not STYLE.search(terminal.raw) and terminal.screen == plain
    assert STYLE.search(pair.run("diff", "--color", "always", NO_COLOR="1").stdout)


def test_no_output_lets_names_or_values_control_the_terminal(pair):
    broken = Sql("CAST(X'9bff00c3' AS TEXT)")
    pair.create(f'"k{NASTY}" TEXT PRIMARY KEY, "v{NASTY}" TEXT',
                [(NASTY, NASTY), ("a", broken), (broken, NASTY)], [(NASTY, ""), ("a", "")],
                f"t{NASTY}")
    pair.source.create(f"lost{NASTY}", ID_AND_TEXT)
    subprocess.run(["sqlite3", pair.source.path], check=True,
                   input=b'CREATE TABLE "raw\x9b\xff" ("c\x9b\xff");')
    for options in ["diff", "-vv"], ["diff", "--format", "jsonl"], ["diff", "--format", "html"]:
        screen = on_terminal(pair, *options).screen
        assert not HARMFUL.search(screen) and r"\u202e" in screen.lower(), screen
    assert NASTY in [row["key"][f"k{NASTY}"] for row in pair.diff().rows]
    screen = on_terminal(pair, "plan", status=2).screen
    assert not HARMFUL.search(screen) and "--output" in screen


@on("postgresql")
def test_a_servers_message_cannot_control_the_terminal(pair):
    pair.create(ID_AND_TEXT, [(1, NASTY)], [(1, NASTY)])
    result = pair.run("diff", "--where", "v::int = 1").expect_error(r"\x1b[2J", r"\u202e")
    assert not HARMFUL.search(result.stdout + result.stderr)


def test_misspelt_words_get_a_suggestion(pair):
    pair.create("id INTEGER PRIMARY KEY, quantity INTEGER", table="orders")
    for *words, nearest in [
            ("aply", "apply"), ("diff", "--ignore-colums=a", "--ignore-columns"),
            ("diff", "--format=htlm", "html"), ("diff", "--table=ordres", "orders"),
            ("diff", "--table=orders=order", "orders"), ("diff", "--key=di", "id"),
            ("diff", "--columns=quantiy", "quantity"),
            ("diff", "--map-column=quantity=Quanity", "quantity")]:
        pair.run(*words).expect_error(f'hint: did you mean "{nearest}"?')
    assert "did you mean" not in pair.run("diff", "-t", "customers").expect_error().stderr
    assert program.run("help").expect(0).stdout == program.run("--help").stdout


@contextmanager
def pipe_without_reader():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("form", ["text", "jsonl", "html"])
def test_closed_pipe_changes_no_status(pair, form):
    pair.create(ID_AND_TEXT, [(key, "a" * 50) for key in range(2000)])
    with pipe_without_reader() as pipe:
        assert pair.run("diff", "--format", form, stdout=pipe).expect(1).stderr == ""


@on("sqlite", "postgresql-mariadb")
def test_closed_pipe_cuts_a_script_short_but_no_repair(pair):
    pair.plant_one_of_each()
    with pipe_without_reader() as pipe:
        assert pair.run("plan", stdout=pipe).expect(2).stderr == ""
        on_terminal(pair, "apply", "-vv", "--chunk-size", 1, status=0, stdout=pipe, stderr=pipe)
    pair.assert_equal()


@on("postgresql")
def test_progress_line_shows_the_comparison_and_the_repair(pair, tmp_path):
    """Locks hold up the end of each stage until its line has been seen."""
    name = "t\x1b[2J" + "語" * 18
    pair.create(ID_AND_TEXT, [(key, "new") for key in range(1000)],
                [(key, "old") for key in range(1000)], name)
    gate = "CASE WHEN id < 999 THEN true ELSE pg_advisory_xact_lock_shared(1) IS NOT NULL END"
    pair.source.query("SELECT pg_advisory_lock(1)")
    pair.target.query(f'BEGIN; SELECT 1 FROM "{name}" WHERE id = 999 FOR UPDATE')
    # On a busy machine, the program's limit on a wait for a lock could come first.
    built_in = (ROOT / "sql-templates/postgresql.session.sql").read_text()
    (tmp_path / "postgresql.sql").write_text(built_in.replace("timeout = '10s'", "timeout = 0"))
    figures = r" t\\x1b\[2J語*: (\d+)%, [\d.]+k? rows/s, [\d:]+ left\x1b\[K"
    try:
        with open(tmp_path / "report", "w") as report, Terminal(
                "apply", "-v", "--format", "jsonl", "--summary", "--where", gate, "--chunk-size",
                100, "--templates", tmp_path, pair.source.url(), pair.target.url(), columns=64,
                stdout=report) as terminal:
            assert 0 < int(terminal.read_until("\rcomparing" + figures)[1]) < 100
            pair.source.query("SELECT pg_advisory_unlock_all()")
            terminal.read_until("\rrepairing" + figures)
            pair.target.query("ROLLBACK")
            terminal.finish(0)
    finally:
        pair.source.query("SELECT pg_advisory_unlock_all()")
        pair.target.query("ROLLBACK")
    assert max(map(width, re.findall("\r([^\r]*)\x1b\\[K", terminal.raw))) < 64
    assert re.fullmatch("(tablemend: info: .*\n)+", terminal.screen)
    assert terminal.raw.endswith(("\r\x1b[K", "\n"))
    lines = (tmp_path / "report").read_text().splitlines()
    assert [json.loads(line)["verdict"] for line in lines] == ["repaired", "repaired"]


@on("postgresql")
def test_no_progress_line_unless_stderr_is_a_terminal(pair, tmp_path):
    pair.create(ID_AND_TEXT, [(1, "a")])
    slow = "(SELECT pg_sleep(1.4)) IS NOT NULL"
    with open(tmp_path / "log", "w") as log:
        terminal = on_terminal(pair, "diff", "--source-where", slow, stderr=log)
    assert "\r" not in terminal.raw and (tmp_path / "log").read_text() == ""


@on("postgresql-mariadb", "mariadb-odbc")
def test_passwords_are_asked_for_without_echo(pair):
    pair.plant_one_of_each()
    passwords = ["p@ss/wörd %41 '", "b}; {x"]
    urls = [side.url(user=side.account(password, "SELECT ON t"), password="").replace(";PWD={}", "")
            for side, password in zip(pair.sides, passwords)]
    with Terminal("diff", "--ask-pass", "-vv", *urls) as terminal:
        for side, password in zip(["source", "target"], passwords):
            terminal.read_until(f"Password for the {side}, .*: ")
            terminal.type(password + "\n")
        terminal.finish(1)
        assert terminal.echoes and not any(password in terminal.raw for password in passwords)


@on(*SERVERS)
def test_given_password_is_not_asked_for_and_a_prompt_can_be_interrupted(pair):
    urls = pair.source.url(), pair.target.url(password="")
    with Terminal("diff", "--ask-pass", *urls) as terminal:
        assert terminal.read_until("Password for the (.*), .*: ")[1] == "target"
        assert not terminal.echoes
        terminal.type("half\x03")
        assert "interrupted" in terminal.finish(2).screen and terminal.echoes


@on("sqlite-postgresql", "sqlite-odbc")
def test_without_a_terminal_the_password_is_a_line_of_input(pair):
    pair.plant_one_of_each()
    for typed, status in (pair.target.server.password + "\r\n", 1), ("", 2):
        process = subprocess.run(
            [os.environ["TABLEMEND"], "diff", "--ask-pass", pair.source.url(),
             pair.target.url(password="")], input=typed, text=True, capture_output=True,
            start_new_session=True, env=program.environment(), timeout=program.HANG_SECONDS)
        assert process.returncode == status, process.stderr
    assert "cannot read the target's password" in process.stderr
