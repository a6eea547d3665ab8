"""--source-expr, --target-expr and the queries: what is compared, written and refused."""

from decimal import Decimal

import pytest

from support import bulk, program, undo
from support.changes import delete, insert, reported, update
from support.matrix import RING, SAME, on

EVERY = [*SAME, "mysql84"]


@on(*EVERY, "mariadb-postgresql", "sqlite-mariadb")
def test_source_expressions_are_compared_and_written(pair):
    pair.create("id INTEGER PRIMARY KEY, cents INTEGER, active CHAR(1), name VARCHAR(9)",
                [(1, 1200, "Y", "ada"), (2, 1234, "N", "bob"), (3, None, None, "eve")],
                [(7, 1, 12, True, "ADA"), (7, 2, 1, True, "BOB"), (7, 4, 0, True, "X")],
                target_columns="shard INTEGER, id INTEGER, price DECIMAL(10,2), active BOOLEAN,"
                               " name VARCHAR(9), PRIMARY KEY (shard, id)")
    pair.assert_converges(
        [update((7, 2), "price", "active"), insert((7, 3)), delete((7, 4))],
        "--source-expr", "price=cents / 100.0", "--source-expr", "active=active = 'Y' -- a flag",
        "--source-expr", "t.name=upper(name)", "--source-expr", "shard=7",
        ends=[(7, 1, 12, 1, "ADA"), (7, 2, Decimal("12.34"), 0, "BOB"), (7, 3, None, None, "EVE")])


@on(*SAME)
def test_no_shortcut_passes_over_an_expression(pair):
    """The stored rows are alike, and the table is large enough for a bulk copy."""
    bulk.plant(pair)
    options = ("--summary", "--source-expr", "n=n + CASE WHEN id = 9000 THEN 1 ELSE 0 END")
    assert "copy" in bulk.writers_of(pair.apply("-v", *options).expect(0))[0]
    assert pair.target.query("SELECT id FROM t WHERE n <> id") == [(9000,)]
    pair.target.execute("UPDATE t SET n = id WHERE id = 9000")
    pair.diff().expect(0)
    assert reported(pair.diff(*options[1:])) == [update(9000, "n")]
    assert reported(pair.diff("--target-expr", options[2])) == [update(9000, "n")]
    assert reported(pair.plan("--target-expr", options[2])) == [update(9000, "n")]


@on("mariadb", "mysql84")
def test_the_types_of_a_query_are_those_of_its_table(pair):
    pair.create("id INT UNSIGNED PRIMARY KEY, a TINYINT, b DECIMAL(6,3), c FLOAT, d DOUBLE,"
                " e BIT(9), f CHAR(3), g VARCHAR(9) CHARSET latin1, h TEXT, i BINARY(2), j BLOB,"
                " k DATE, l TIME(2), m DATETIME(3), n YEAR, o ENUM('x', 'y'), p JSON,"
                " q INT(4) ZEROFILL")
    pair.source.insert("t", [(1, -1, "-1.5", "0.1", "0.1", 258, "f", "é", "ü", b"\0\1", b"\xff",
                              "2024-01-02", "-01:02:03.5", "2024-01-02 03:04:05.678", 2024, "y",
                              '{"a": 1}', 7), (2, *[None] * 17)])
    pair.assert_converges([insert(1), insert(2)], "--source-query", "t=SELECT * FROM t",
                          "--source-expr", "h=h COLLATE utf8mb4_bin")


@on("postgresql")
def test_an_index_on_a_changed_key_is_not_trusted(pair):
    pair.create("id INTEGER PRIMARY KEY, v INTEGER", [(1, 1), (2, 2), (3, 3)])
    pair.assert_refused("apply", "--source-expr", "id=id / 2", naming=["duplicate", "id = 1"])


@on("sqlite")
def test_a_side_filter_sees_stored_values(pair):
    pair.create("id INTEGER PRIMARY KEY, v TEXT", [(1, "Y"), (2, "N")])
    pair.apply("--source-expr", "v=lower(v)", "--source-where", "v = 'Y'").expect(0)
    pair.assert_target([(1, "y")])


@on(*SAME, "postgresql-mariadb")
def test_a_new_table_gets_the_types_of_the_expressions(pair):
    pair.source.create("t", "id INTEGER PRIMARY KEY, price INTEGER NOT NULL DEFAULT 5", [(1, 1250)])
    options = ("--source-expr", "price=NULLIF(price / 100.0, 0)")
    pair.apply("--schema", *options).expect(0)
    pair.assert_target([(1, Decimal("12.5"))])
    pair.assert_clean(*options)


@on(*EVERY)
def test_a_target_expression_changes_only_the_comparison(pair):
    pair.create("id INTEGER PRIMARY KEY, name VARCHAR(9), n INTEGER",
                [(1, "ada", 1), (2, "bob", 2), (3, "eve", 3), (4, "kim", 4)],
                [(1, "ADA", 1), (2, "BOB", 0), (3, "OLD", 3), (5, "GONE", 5)])
    options = ("--target-expr", "name=lower(name)")
    undo.assert_round_trip(pair, *options, equal=False)
    pair.assert_converges(
        [update(2, "n"), update(3, "name"), insert(4), delete(5)], *options,
        ends=[(1, "ADA", 1), (2, "BOB", 2), (3, "eve", 3), (4, "kim", 4)])

    pair.target.rewind()
    pair.plan(*options).expect(1)
    pair.target.execute("UPDATE t SET name = 'Old' WHERE id = 3")
    with pair.unchanged():
        assert pair.target.replay(pair.script).returncode != 0


@on(*SAME)
def test_a_value_that_the_target_expression_alters_is_not_kept(pair):
    pair.create("id INTEGER PRIMARY KEY, price INTEGER", [(1, 12), (2, 5)], [(1, 1200), (2, 100)])
    options = ("--target-expr", "price=price / 100.0")
    assert reported(pair.diff(*options)) == [update(2, "price")]
    pair.assert_refused("apply", *options, naming=["id = 2", "--source-expr"])
    pair.plan(*options).expect(1)
    with pair.unchanged():
        assert pair.target.replay(pair.script).returncode != 0


@on("sqlite")
def test_a_target_expression_on_the_key_is_only_for_diff(pair):
    pair.create("id INTEGER PRIMARY KEY", [(1,)], [(101,)])
    pair.assert_clean("--target-expr", "id=id - 100")
    pair.assert_refused("apply", "--target-expr", "id=id - 100", naming=["in the key"])


@on(*EVERY, *RING[1:2])
def test_a_query_is_a_table(pair):
    pair.source.create("sales", "id INTEGER, shop VARCHAR(9), amount DECIMAL(8,2), day DATE",
                       [(1, "é", 1.5, "2024-01-02"), (2, "é", 2, "2024-01-03"), (3, "b", 4, None),
                        (4, "c", 5, None)])
    pair.target.create("t", "shop VARCHAR(9), total DECIMAL(10,2), last DATE",
                       [("é", 3.5, "2024-01-03"), ("b", 1, None), ("d", 1, None)])
    query = "t=SELECT shop, sum(amount) AS total, max(day) AS last FROM sales GROUP BY shop;"
    options = ("--source-query", query, "--key", "shop")
    pair.assert_finds([update("b", "total"), insert("c"), delete("d")], *options)
    pair.apply(*options).expect(0)
    assert sorted(pair.target.query("SELECT shop, total FROM t")) == [
        ("b", 4), ("c", 5), ("é", 3.5)]

    halved = ("--target-query",
              "t=SELECT shop, total / 2.0 AS total, last FROM t WHERE shop <> 'c'")
    pair.assert_finds([update("b", "total"), update("é", "total"), insert("c")], *options, *halved)
    pair.assert_refused("apply", *options, *halved, naming=["--target-query", "diff"])


@on("postgresql")
def test_a_query_cannot_write(pair):
    pair.plant_one_of_each()
    pair.source.execute("CREATE FUNCTION purge() RETURNS int LANGUAGE sql"
                        " AS 'DELETE FROM t; SELECT 1'")
    pair.assert_refused("apply", "--source-query", "t=SELECT purge() AS id, v FROM t",
                        naming=["read-only"])
    pair.assert_refused("apply", "--source-query",
                        "t=WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d",
                        naming=["--source-query", '"t"'])


@on(*SAME)
def test_bad_sql_stops_the_run_before_any_table_is_written(pair):
    pair.create("id INTEGER PRIMARY KEY", [(1,)], table="a")
    pair.plant_one_of_each()
    for option, value, words in [
            ("--source-expr", "v=nosuch", ["--source-expr v", "nosuch"]),
            ("--source-expr", "v=max(v)", ["--source-expr v"]),
            ("--target-expr", "v=nosuch", ["--target-expr v", "nosuch"]),
            ("--source-query", "t=SELECT nosuch FROM t", ["--source-query", "nosuch"]),
            ("--source-expr", "v=current_timestamp", ["--source-expr v", "not deterministic"])]:
        pair.assert_refused("apply", "--include", ".", option, value, naming=['"t"', *words])


@on("postgresql")
def test_what_only_the_rows_reveal(pair):
    pair.plant_one_of_each()
    pair.source.execute("CREATE FUNCTION token() RETURNS text LANGUAGE sql"
                        " AS 'SELECT md5(random()::text)'")
    pair.assert_refused("apply", "--source-expr", "v=token()", naming=["not deterministic"])
    pair.assert_refused("apply", "--source-query", "t=SELECT id, token() AS v FROM t",
                        naming=["--source-query", "not deterministic"])
    pair.assert_refused("apply", "--source-expr", "v=1 / (id - 2)",
                        naming=['"t"', "--source-expr", "division by zero"])
    rare = pair.apply("--source-expr", "v=CASE id WHEN 5 THEN token() ELSE v END").expect(1)
    assert "--source-expr is not deterministic" in rare.tables["t"]["suggestions"][0]


@on("postgresql", "mariadb", "sqlite")
def test_a_random_sample_is_refused(pair):
    pair.plant_one_of_each()
    call = "rand()" if pair.source.server and pair.source.server.protocol == "mysql" else "random()"
    pair.assert_refused("apply", "--source-query", f"t=SELECT * FROM t ORDER BY {call} LIMIT 2",
                        naming=["not deterministic", "by their values"])


@on("postgresql")
def test_a_query_that_returns_other_rows_each_time_is_never_equal(pair):
    rows = [(n,) for n in range(4)]
    pair.create("id INTEGER PRIMARY KEY", rows, rows)
    pair.source.execute("CREATE FUNCTION lot() RETURNS float LANGUAGE sql AS 'SELECT random()'")
    query = "--source-query=t=SELECT * FROM t"
    pair.assert_refused("diff", f"{query} TABLESAMPLE BERNOULLI (50)", naming=["TABLESAMPLE"])
    pair.diff(f"{query} TABLESAMPLE BERNOULLI (100) REPEATABLE (1)").expect(0)
    for _ in range(10):
        assert pair.diff(f"{query} ORDER BY lot() LIMIT 3").verdicts["t"] != "equal"


@pytest.mark.parametrize(("options", "words"), [
    (["--source-expr", "w=1"], ["--source-expr", '"w"']),
    (["--source-query", "SELECT 1"], ["NAME=SQL"]),
    (["--source-expr", "v=v", "--two-way"], ["--source-expr", "--two-way"]),
    (["--mask", "v=null", "--replica"], ["--mask", "--replica"]),
    (["--source-timezone", "UTC+2"], ["unknown zone"]),
])
def test_refusals(pair, options, words):
    pair.plant_one_of_each()
    pair.assert_refused("apply", *options, naming=words)


@on("postgresql")
def test_an_expression_cannot_copy_a_masked_value_unawares(pair):
    pair.create("id INTEGER PRIMARY KEY, email TEXT, note TEXT", [(1, "private", "n")], [])
    pair.create("id INTEGER PRIMARY KEY, owner TEXT", [(1, "o")], [], "cars")
    for expression in ["note=to_jsonb(t)::text", 'note=row("t".*)::text',
                       "owner=(SELECT email FROM t WHERE t.id = cars.id)"]:
        pair.assert_refused("apply", "--mask", "t.email=null", "--source-expr", expression,
                            naming=["real values"])
    pair.assert_refused("apply", "--omit-columns", "email", "--source-expr", "note=t::text",
                        naming=["whole row"])
    pair.apply("--mask", "email=null", "--source-expr",
               "note=t.note || 't' || (SELECT count(*) FROM t)").expect(0)
    pair.assert_target([(1, None, "nt1")])


def test_a_job_file_has_them_for_each_table(pair, tmp_path):
    pair.create("id INTEGER PRIMARY KEY, v TEXT, w TEXT", [(1, "a", "b")])
    pair.target.create("n", "id INTEGER PRIMARY KEY, v TEXT")
    job = tmp_path / "job"
    job.write_text(f"[tablemend]\nsource = {pair.source.url()}\ntarget = {pair.target.url()}\n"
                   "source-expr = v=upper(v)\n"
                   "[table t]\nsource-expr = w=w || '!'\n"
                   "[table n]\nsource-query = SELECT id + 1 AS id, w AS v FROM t WHERE id = 1\n")
    program.run("apply", "--job", job).expect(0)
    pair.assert_target({"t": [(1, "A", "b!")], "n": [(2, "B")]})


@on(*SAME)
def test_a_table_without_a_key(pair):
    pair.create("v VARCHAR(9), n INTEGER", [("a", 1), ("a", 1), ("b", 2)], [("A", 1), ("C", 3)])
    options = ("--source-expr", "v=upper(v)", "--source-snapshot", "now")
    pair.apply(*options).expect(0)
    pair.assert_target([("A", 1), ("A", 1), ("B", 2)])


@on("postgresql")
def test_a_target_expression_in_a_table_that_gets_a_column(pair):
    pair.source.create("t", "id int PRIMARY KEY, v text, n int", [(1, "a", 5), (2, "b", 6)])
    pair.target.create("t", "id int PRIMARY KEY, v text, gone boolean", [(1, "A", None),
                                                                         (2, "B", True)])
    for command in "plan", "apply":
        undo.repair(pair, command, "--schema", "--target-expr", "v=lower(v)", "--soft-delete",
                    "gone")
        assert pair.target.query("SELECT lower(v), n, gone IS TRUE FROM t ORDER BY id") == [
            ("a", 5, False), ("b", 6, False)]
        pair.target.rewind()


def test_a_checkpoint_is_for_one_expression(pair, tmp_path):
    pair.plant_one_of_each()
    options = ("--checkpoint", tmp_path / "checkpoint", "--source-expr")
    pair.diff(*options, "v=iif(id = 3, json(v), v)").expect(2)
    pair.assert_refused("apply", *options, "v=v", naming=["checkpoint"])
