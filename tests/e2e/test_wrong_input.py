"""Each kind of mistake gets one message and status 2, and nothing is written."""

import pytest

from support import program
from support.matrix import SAME, SERVERS, on

COMMANDS = ["diff", "plan", "apply"]
SECRET = "hunter2-secret"


@pytest.mark.parametrize(("options", "naming"), [
    (["--no-such-option"], "--no-such-option"),
    (["--format", "yaml"], "yaml"),
    (["--hash", "crc32"], "crc32"),
    (["--limit", "many"], "--limit"),
    (["--limit", "-1"], "--limit"),
    (["--jobs", "0"], "--jobs"),
    (["--chunk-size", "0"], "--chunk-size"),
    (["--chunk-size", "99999999999999999999999"], "--chunk-size"),
    (["--bisection-factor", "1"], "--bisection-factor"),
    (["--bisection-threshold", "1"], "--bisection-threshold"),
    (["--tolerance", "-0.5"], "--tolerance"),
    (["--time-precision", "x"], "--time-precision"),
    (["--include", "(unclosed"], "(unclosed"),
    (["--exclude", "[unclosed"], "[unclosed"),
    (["--rename", "no_replacement"], "--rename"),
    (["--map-column", "no_partner"], "--map-column"),
    (["--include", "^matches_nothing$"], "table"),
    (["--columns", "nonesuch"], '"nonesuch"'),
    (["--ignore-columns", "nonesuch"], '"nonesuch"'),
    (["--map-column", "v=nonesuch"], '"nonesuch"'),
    (["--key", "id,nonesuch"], '"nonesuch"'),
    (["third.db"], ""),
], ids=lambda value: "=".join(value) if isinstance(value, list) else "")
def test_wrong_option(pair, options, naming):
    pair.plant_one_of_each()
    pair.assert_refused("apply", *options, naming=[naming], cwd=pair.script.parent)


@pytest.mark.parametrize("arguments", [["mend", "a.db", "b.db"], ["diff"], ["diff", "a.db"]])
def test_wrong_command_line(arguments, tmp_path):
    assert program.run(*arguments, cwd=tmp_path).expect_error().stdout == ""


@pytest.mark.parametrize(("option", "value", "naming"), [
    ("--table", "nonesuch", '"nonesuch"'),
    ("--where", "nonesuch = 1", "nonesuch"),
    ("--source-where", "id = = 1", '"t"'),
    ("--target-where", "nonesuch = 1", "nonesuch"),
])
@on(*SAME)
def test_wrong_table_or_filter(pair, option, value, naming):
    pair.plant_one_of_each()
    pair.assert_refused("apply", option, value, naming=[naming])
    assert "equal" not in pair.diff(option, value).expect_error(naming).verdicts.values()


@on(*SAME)
def test_database_without_tables(pair):
    pair.assert_refused("diff", naming=["table"])


@on(*SAME)
def test_table_against_itself(pair):
    pair.plant_one_of_each()
    if pair.target.engine == "sqlite":
        other_spelling = pair.target.path.with_name("link.db")
        other_spelling.symlink_to(pair.target.path)
    elif pair.target.engine == "postgresql":
        other_spelling = pair.target.url(host="localhost")
    else:
        other_spelling = pair.target.dsn()
    pair.assert_refused("apply", source=other_spelling, naming=["same"])


@pytest.mark.parametrize("side", ["source", "target"])
@pytest.mark.parametrize("command", COMMANDS)
def test_missing_file_is_not_created(pair, command, side, tmp_path):
    pair.plant_one_of_each()
    missing = tmp_path / "missing.db"
    pair.assert_refused(command, naming=["missing.db"], **{side: missing})
    assert not missing.exists()


def test_file_that_is_no_database(pair, tmp_path):
    pair.plant_one_of_each()
    letter = tmp_path / "letter.txt"
    letter.write_text("Dear reader,\n" * 100)
    pair.assert_refused("apply", target=letter, naming=["letter.txt"])
    assert letter.read_text() == "Dear reader,\n" * 100


@pytest.mark.parametrize("endpoint", [
    "oracle://me:{secret}@127.0.0.1:{port}/db",
    "postgresql://me:{secret}@127.0.0.1:{port}/db",
    "postgresql://me@127.0.0.1:{port}/db?password={secret}",
    "postgresql://me:{secret}@127.0.0.1:{port}/db?nonesuch=1",
    "postgresql://me:{secret}%zz@127.0.0.1:{port}/db",
    "postgresql://me:{secret}@[127.0.0.1:{port}/db",
    "mysql://me:{secret}@127.0.0.1:{port}/db",
    "mysql://me:{secret}@127.0.0.1:{port}x/db",
    "mysql://me:{secret}%zz@127.0.0.1:{port}/db",
    "h=127.0.0.1,P={port},u=me,p={secret},D=db",
    "h=127.0.0.1,P={port},u=me,p={secret},D=db,Z=1",
])
def test_wrong_endpoint_does_not_show_its_password(pair, endpoint, closed_port):
    pair.plant_one_of_each()
    result = pair.assert_refused(
        "apply", "-vv", source=endpoint.format(secret=SECRET, port=closed_port))
    assert SECRET not in result.stdout + result.stderr


@pytest.mark.parametrize("endpoint", [
    "mysql://me:{secret}@127.0.0.1:{port}/db", "h=127.0.0.1,P={port},p={secret},D=db"])
def test_option_without_its_value_does_not_show_the_endpoint_after_it(endpoint, closed_port):
    result = program.run("diff", "--jobs", endpoint.format(secret=SECRET, port=closed_port), "b.db")
    assert SECRET not in result.expect_error("--jobs", "needs a value").stderr


def test_url_of_another_tool_is_not_taken_for_a_file(pair, closed_port):
    pair.assert_refused("diff", source=f"jdbc:mysql://127.0.0.1:{closed_port}/db",
                        naming=["a URL begins with"])


@pytest.mark.client_library
@on(*SERVERS)
def test_wrong_password_database_or_parameter(pair):
    pair.plant_one_of_each()
    result = pair.assert_refused("apply", "-vv", target=pair.target.url(password=SECRET),
                                 naming=["target", pair.target.server.user])
    assert SECRET not in result.stdout + result.stderr
    pair.assert_refused("apply", source=pair.source.url(database="nonesuch"),
                        naming=["source", "nonesuch"])
    pair.assert_refused("apply", source=pair.source.url(nonesuch=1), naming=["nonesuch"])


def test_failed_plan_keeps_the_earlier_script(pair):
    pair.plant_one_of_each()
    pair.script.write_text("-- reviewed yesterday\n")
    files = sorted(pair.script.parent.iterdir())
    pair.plan("--table", "nonesuch").expect_error("nonesuch")
    assert pair.script.read_text() == "-- reviewed yesterday\n"
    assert sorted(pair.script.parent.iterdir()) == files


def test_script_in_a_missing_directory(pair, tmp_path):
    pair.plant_one_of_each()
    pair.assert_refused("plan", "-o", tmp_path / "nowhere" / "repair.sql", naming=["nowhere"])
