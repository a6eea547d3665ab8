"""Several sources, and tables that --rename sends to one, are read as one table."""

import os
import re
import subprocess
import threading

import pytest

from support import program
from support.changes import delete, insert, ordered, reported, update
from support.matrix import SAME, SERVERS, on
from support.pair import BISECT, ID_AND_TEXT
from support.proxy import Proxy
from support.shards import add_shards

MERGE = ("--rename", r"^t_\d+$=t")
ROWS = [(key, f"row {key}") for key in range(1, 13)]
DAMAGED = [(key, "wrong" if key == 5 else text) for key, text in [*ROWS, (20, "x")] if key != 7]
CHANGES = [update(5, "v"), insert(7), delete(20)]


@pytest.fixture
def sharded(pair, request, server_databases):
    return add_shards(pair, request, server_databases)


def split(side, columns, rows, numbers=(0, 1, 2)):
    """Create those of the tables t_0, t_1 and t_2 that `numbers` names."""
    for number in numbers:
        side.create(f"t_{number}", columns, [row for row in rows if row[0] % 3 == number])


# Comparing and repairing

@on("sqlite-postgresql", "postgresql-mariadb", "mariadb-sqlite", "mysql84")
def test_sources_are_one_table(sharded):
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    with sharded.unchanged(*sharded.shards):
        sharded.assert_converges(CHANGES)


@on("sqlite", "mariadb-postgresql")
def test_renamed_tables_are_one_table(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT, DAMAGED)
    pair.assert_converges(CHANGES, *MERGE, ends=ROWS)


@on(*SAME)
def test_each_source_has_its_own_table_names(sharded):
    for number, shard in enumerate(sharded.shards):
        split(shard, ID_AND_TEXT, ROWS, [number])
    sharded.shards[1].create("t_11", ID_AND_TEXT, [(30, "more")])
    sharded.target.create("t", ID_AND_TEXT, DAMAGED)
    sharded.assert_finds([*CHANGES, insert(30)], *MERGE, "--table", "t")
    sharded.apply(*MERGE).expect(0)
    sharded.assert_target([*ROWS, (30, "more")])


LAYOUTS = {
    "interleaved": ("id INTEGER PRIMARY KEY", lambda n: n, lambda n: n % 3),
    "ranges": ("id INTEGER PRIMARY KEY", lambda n: n, lambda n: 2 - min(n // 2000, 2)),
    "sparse": ("id BIGINT PRIMARY KEY", lambda n: n * n * 1000 - 10**9, lambda n: n % 7 % 3),
    "text": ("id VARCHAR(20) PRIMARY KEY", lambda n: f"k{n * 7919 % 10007}", lambda n: n % 3),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@on(*SERVERS)
def test_equal_chunks_are_not_fetched(sharded, layout):
    declared, key_of, shard_of = LAYOUTS[layout]
    rows = [(key_of(n), n) for n in range(6000)]
    target = [(key, -1 if n == 4000 else n) for key, n in rows if n != 5999] + [(key_of(6000), 0)]
    sharded.spread(f"{declared}, n INTEGER", rows, target, lambda row: shard_of(row[1]))
    with Proxy(sharded.target.server) as proxy:
        result = sharded.diff(target=proxy.plain_url(sharded.target)).expect(1)
    assert reported(result) == ordered(
        [update(key_of(4000), "n"), insert(key_of(5999)), delete(key_of(6000))])
    assert proxy.bytes_received < 100_000


def test_pages_are_hashed_only_if_every_shard_stores_its_rows_alike(sharded):
    columns = "id INTEGER PRIMARY KEY, a INTEGER, b INTEGER"
    rows = [(key, 10, 20) for key in range(3000)]
    sharded.spread(columns, rows, rows[:2000] + rows[2001:])
    result = sharded.diff("-v").expect(1)
    assert reported(result) == [insert(2000)] and "with the page-ranges scan" in result.stderr

    swapped = sharded.shards[2]
    swapped.execute("DROP TABLE t")
    swapped.create("t", "id INTEGER PRIMARY KEY, b INTEGER, a INTEGER", rows[2::3])
    assert sharded.diff("--summary").expect(1).tables["t"]["updates"] == 999


@on("sqlite", "postgresql")
def test_copies_of_a_keyless_row_add_up(sharded):
    sharded.spread("id INTEGER, v VARCHAR(10)", [], [(1, "a"), (2, "b"), (2, "b"), (2, "b")])
    for shard in sharded.shards:
        shard.insert("t", [(1, "a")])
    sharded.shards[2].insert("t", [(2, "b"), (2, "b")])
    sharded.assert_converges([insert(1), insert(1), delete(2)], label="id")


@on("postgresql")
def test_sources_are_read_at_the_same_time(sharded):
    sharded.spread(ID_AND_TEXT, ROWS, ROWS)
    barrier, met = threading.Barrier(3), []

    def meet(request):
        if b"min(" in request:
            met.append(barrier.wait(60))

    with Proxy(sharded.source.server, on_request=meet) as proxy:
        sharded.diff(urls=[proxy.plain_url(shard) for shard in sharded.shards]).expect(0)
    assert sorted(met) == [0, 1, 2]


def test_options_apply_to_the_whole_table(sharded, tmp_path):
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    sharded.assert_finds([insert(7)], "--where", "id BETWEEN 6 AND 9")
    assert reported(sharded.diff("--limit", 1).expect(1)) == [update(5, "v")]
    sharded.assert_finds(CHANGES, "--checkpoint", tmp_path / "checkpoint")
    assert "third.db" in sharded.run("diff", "--format", "html").expect(1).stdout
    sharded.apply("--undo", tmp_path / "undo").expect(0)
    sharded.assert_equal()
    for script in sorted((tmp_path / "undo").glob("*.sql"), reverse=True):
        assert sharded.target.replay(script).returncode == 0
    sharded.assert_target(DAMAGED)


@on("sqlite-mariadb", "postgresql", "mariadb")
def test_schema_creates_the_merged_table(sharded):
    for number, shard in enumerate(sharded.shards):
        split(shard, ID_AND_TEXT, ROWS, [number])
    sharded.apply(*MERGE, "--schema").expect(0)
    assert sharded.target.tables() == ["t"]
    sharded.assert_target(ROWS)


@on(*SERVERS)
def test_shards_of_one_server_share_its_snapshot(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT, DAMAGED)
    assert reported(pair.diff(*MERGE, "--source-snapshot", "now").expect(1)) == ordered(CHANGES)


def test_job_file_has_one_section_for_all_shards(sharded, tmp_path):
    for number, shard in enumerate(sharded.shards):
        split(shard, ID_AND_TEXT, ROWS, [number])
    sharded.target.create("t", ID_AND_TEXT, DAMAGED)
    sources = "".join(f"source = {shard.url()}\n" for shard in sharded.shards)

    def diff(sections):
        (tmp_path / "job").write_text(f"[tablemend]\n{sources}target = {sharded.target.url()}\n"
                                      f"rename = {MERGE[1]}\nformat = jsonl\n{sections}")
        return program.run("diff", "--job", tmp_path / "job")

    for name in "t", "t_2":
        assert reported(diff(f"[table {name}]\nwhere = id < 7").expect(1)) == [update(5, "v")]
    diff("[table t_0]\nwhere = id < 7\n[table t_1]\nwhere = id < 8").expect_error("differ only")
    diff("[table t_0]\nwhere = id < 7\n[table t_1]\nwhere = id < 7").expect_error("t_2", "none")


def test_csv_files_are_shards(pair, tmp_path):
    pair.target.create("t", ID_AND_TEXT, DAMAGED)
    files = [tmp_path / f"t_{number}.csv" for number in range(3)]
    for number, file in enumerate(files):
        file.write_text("id,v\n" + "".join(f"{key},{text}\n" for key, text in ROWS[number::3]))
    pair.apply(*MERGE, "--source", files[1], "--source", files[2], source=files[0]).expect(0)
    pair.assert_target(ROWS)
    files[2].write_text("id,v\n3")
    pair.assert_refused("apply", *MERGE, "--source", files[1], "--source", files[2],
                        source=files[0], naming=["t_2.csv"])


# A value for each shard

NUMBERED = "shard INTEGER, id INTEGER, v VARCHAR(100), PRIMARY KEY (shard, id)"


@on("sqlite", "postgresql-mariadb", "mariadb-postgresql", "mysql84")
def test_number_of_the_source_completes_the_key(sharded):
    for shard in sharded.shards:
        shard.create("t", ID_AND_TEXT, ROWS[:3])
    rows = [(number, *row) for number in (1, 2, 3) for row in ROWS[:3]]
    sharded.target.create("t", NUMBERED, [(1, 1, "wrong"), *rows[1:-1], (4, 1, "row 1")])
    sharded.assert_converges([update((1, 1), "v"), insert((3, 3)), delete((4, 1))],
                             "--source-expr", "shard={source}", ends=rows)


@on(*SAME)
def test_name_of_the_table_is_a_value(pair):
    pair.source.create("t_9", ID_AND_TEXT, ROWS[:1])
    pair.source.create("t_10", ID_AND_TEXT, ROWS[1:2])
    pair.target.create("t", f"{ID_AND_TEXT}, origin VARCHAR(20)")
    pair.assert_refused("apply", *MERGE, "--source-expr", "origin='{table}'", naming=["quotes"])
    pair.apply(*MERGE, "--source-expr", "origin={table}").expect(0)
    pair.assert_target([(*ROWS[0], "t_9"), (*ROWS[1], "t_10")])
    pair.source.insert("t_10", ROWS[:1])
    pair.assert_refused("diff", *MERGE, "--source-expr", "origin={table}", naming=["two shards"])


@on("mariadb")
def test_each_shard_has_a_section_with_its_expression(pair, tmp_path):
    sections = ""
    for number in 0, 1:
        pair.source.create(f"t_{number}", ID_AND_TEXT, ROWS[:1])
        sections += f"[table t_{number}]\nsource-expr = shard={70 + number * 1000}\n"
    pair.target.create("t", NUMBERED)
    (tmp_path / "job").write_text(f"[tablemend]\nrename = {MERGE[1]}\n{sections}")
    pair.apply("--job", tmp_path / "job").expect(0)
    pair.assert_target([(70, *ROWS[0]), (1070, *ROWS[0])])


@on("postgresql")
def test_mask_of_one_section_covers_every_shard(pair, tmp_path):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT)
    (tmp_path / "job").write_text(f"[tablemend]\nrename = {MERGE[1]}\n[table t_1]\nmask = v=null\n")
    assert "row 3" not in pair.apply("--job", tmp_path / "job").expect(0).stdout
    pair.assert_target([(key, None) for key, _ in ROWS])


def test_mask_names_the_merged_table_and_never_one_shard(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT)
    pair.assert_refused("apply", *MERGE, "--mask", "t_0.v=null", naming=['"t_0.v"', '"t"'])
    pair.apply(*MERGE, "--mask", "t.v=null").expect(0)
    pair.assert_target([(key, None) for key, _ in ROWS])


def test_empty_shards_do_not_empty_the_target(sharded):
    sharded.spread(ID_AND_TEXT, [], ROWS)
    assert "--max-deletes" in sharded.apply().expect(2).stderr
    sharded.assert_target(ROWS)


def test_query_runs_on_every_source(sharded):
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    sharded.assert_finds([update(5, "v"), insert(7), delete(20), delete(12)], "--key", "id",
                         "--source-query", "t=SELECT id, v FROM t WHERE id < 12")


# A key in two shards

@pytest.mark.parametrize("target_rows", [ROWS, DAMAGED, [], ROWS[:1]],
                         ids=["equal", "damaged", "empty", "short"])
@on("sqlite", "mariadb-postgresql")
def test_key_in_two_shards_is_an_error(sharded, target_rows):
    sharded.spread(ID_AND_TEXT, ROWS, target_rows)
    sharded.shards[2].insert("t", [ROWS[9]])
    names = [shard.name if shard.server else shard.path.name for shard in sharded.shards]
    for command, *options in ("diff", *BISECT), ("apply",):
        result = sharded.assert_refused(command, *options, naming=["id = 10", *names[1:]])
        assert names[0] not in result.stderr


def test_key_in_two_shards_is_named_if_the_target_has_both_rows(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.source.insert("t_2", ROWS[:1])
    pair.target.create("t", "id INTEGER, v VARCHAR(100)", ROWS + ROWS[:1])
    pair.diff(*MERGE).expect_error("id = 1", '"t_1" and "t_2"')


def test_key_in_two_shards_stops_the_filling_of_an_empty_target(pair):
    split(pair.source, ID_AND_TEXT, [(key, "x") for key in range(12000)])
    pair.source.insert("t_0", [(11998, "y")])
    pair.target.create("t", ID_AND_TEXT)
    pair.assert_refused("apply", *MERGE, "--summary", naming=["11998", '"t_0" and "t_1"'])


@on("postgresql")
def test_key_in_two_shards_that_sort_differently(pair):
    keys = [(f"{letter}{n}",) for letter in "aBcD" for n in range(200)]
    pair.source.create("t_0", 'id TEXT COLLATE "C" PRIMARY KEY', keys[::2])
    pair.source.create("t_1", 'id TEXT COLLATE "en-x-icu" PRIMARY KEY', keys[1::2])
    pair.target.create("t", 'id TEXT COLLATE "C" PRIMARY KEY', keys)
    pair.assert_clean(*MERGE)
    pair.source.insert("t_1", [("a0",)])
    pair.diff(*MERGE).expect_error("'a0'", '"t_0" and "t_1"')


@pytest.mark.parametrize("moment", range(4))
@on("postgresql")
def test_row_that_moves_between_shards_is_kept(sharded, moment):
    """The row moves just before one of the reads of its old shard, or of its new one."""
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    old, new = sharded.shards[1], sharded.shards[2]
    reads = []

    def move(request):
        if re.search(rb'FROM "public"."t"', request) and b"min(" not in request:
            reads.append(request)
            if len(reads) == moment // 2 + 1:
                new.insert("t", [ROWS[9]])
                old.execute("DELETE FROM t WHERE id = 10")

    with Proxy(old.server, latency=0.02, on_request=move) as proxy:
        slow = (old, new)[moment % 2]
        sharded.apply(urls=[proxy.plain_url(shard) if shard is slow else shard.url()
                            for shard in sharded.shards]).expect(0)
    assert (10, "row 10") in new.values("t")
    sharded.assert_target(ROWS)


# A shard that cannot be read

@pytest.mark.parametrize("number", [0, 2])
def test_source_without_the_table_fails_only_that_table(sharded, number):
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED, table="other")
    sharded.shards[number].execute("DROP TABLE t")
    sharded.apply().expect_error(sharded.shards[number].path.name, 'no shard of table "t"')
    sharded.assert_target({"t": DAMAGED, "other": ROWS})
    sharded.assert_refused("apply", "--table", "t", naming=["no shard"])


@pytest.mark.parametrize(("columns", "words"), [
    ("id INTEGER PRIMARY KEY", ['lacks the column "v"']),
    (f"{ID_AND_TEXT}, w INTEGER", ['lacks the column "w"']),
    ("id INTEGER PRIMARY KEY, v INTEGER", ['"v"', "types", '"t_2"']),
])
def test_shard_with_other_columns_fails_the_table(pair, columns, words):
    split(pair.source, ID_AND_TEXT, ROWS, [0, 1])
    pair.source.create("t_2", columns)
    pair.target.create("t", ID_AND_TEXT, ROWS)
    pair.assert_refused("apply", *MERGE, naming=words)


@on(*SERVERS)
def test_shards_may_differ_in_order_of_columns_and_in_nulls(pair):
    pair.source.create("t_0", "id INTEGER PRIMARY KEY, v VARCHAR(100) NOT NULL", [(1, "")])
    pair.source.create("t_1", "v VARCHAR(100), id INTEGER NOT NULL", [(None, 2), ("", 3)])
    pair.target.create("t", ID_AND_TEXT, [(1, ""), (2, ""), (3, "")])
    pair.assert_finds([update(2, "v")], *MERGE)


@on(*SAME)
def test_shards_may_differ_in_the_length_of_a_text(pair):
    pair.source.create("t_0", "id INTEGER PRIMARY KEY, v VARCHAR(3)", [(1, "abc")])
    pair.source.create("t_1", ID_AND_TEXT, [(2, "abcdef"), (3, "abcxyz")])
    pair.target.create("t", ID_AND_TEXT, [(1, "abc"), (2, "abc"), (3, "abcxyz")])
    pair.assert_converges([update(2, "v")], *MERGE, ends=[(1, "abc"), (2, "abcdef"), (3, "abcxyz")])


@on("postgresql")
def test_unreachable_source_is_an_error(sharded, closed_port):
    sharded.spread(ID_AND_TEXT, ROWS, ROWS)
    urls = [shard.url() for shard in sharded.shards[:2]] + [sharded.shards[2].url(port=closed_port)]
    sharded.assert_refused("apply", urls=urls, naming=[str(closed_port)])


@on("postgresql")
def test_shard_that_is_lost_at_any_moment_deletes_nothing(sharded, closed_port):
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    *others, lost = sharded.shards
    for exchange in range(8, 100, 2):
        with Proxy(lost.server, cut_at=exchange) as proxy:
            def refuse_later_connections(_request):
                if proxy.exchanges >= exchange - 1:
                    proxy.address = ("127.0.0.1", closed_port)

            proxy.on_request = refuse_later_connections
            result = sharded.apply(
                "--jobs", 1, urls=[*(shard.url() for shard in others), proxy.plain_url(lost)])
        assert set(ROWS) & set(DAMAGED) <= set(sharded.target.values("t"))
        if result.status == 0:
            break
        assert lost.name in result.expect(2).stderr
    assert exchange > 12
    sharded.assert_equal()


@on("postgresql")
def test_read_of_a_shard_is_tried_again(sharded):
    sharded.spread(ID_AND_TEXT, ROWS, DAMAGED)
    *others, cut = sharded.shards
    with Proxy(cut.server, cut_within=b"row 5") as proxy:
        result = sharded.diff(urls=[*(shard.url() for shard in others), proxy.plain_url(cut)])
    assert proxy.cut and reported(result.expect(1)) == ordered(CHANGES)


@on("postgresql")
def test_policy_on_a_later_shard_is_refused(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT, ROWS)
    pair.source.execute("ALTER TABLE t_2 ENABLE ROW LEVEL SECURITY")
    user = pair.source.account("secret", "SELECT ON t_0, t_1, t_2")
    pair.assert_refused("apply", *MERGE, source=pair.source.url(user, "secret"),
                        naming=["row-level security"])


@on(*SERVERS)
def test_shard_that_the_account_may_not_read_fails_the_table(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT, ROWS)
    user = pair.source.account("secret", "SELECT ON t_0", "SELECT ON t_1")
    pair.assert_refused("apply", *MERGE, source=pair.source.url(user, "secret"), naming=["shard"])


def test_shard_that_table_leaves_out_does_not_become_deletes(pair):
    split(pair.source, ID_AND_TEXT, ROWS)
    pair.target.create("t", ID_AND_TEXT, DAMAGED)
    pair.assert_refused("apply", *MERGE, "-t", "t_0", "-t", "t_1", naming=['"t_2"', "deleted"])
    pair.apply(*MERGE, "-t", "t_1", "--target-where", "id % 3 = 1").expect(0)
    pair.assert_target([*DAMAGED, ROWS[6]])


# Passwords and refusals

@on("postgresql")
def test_each_source_is_asked_for_its_password(sharded):
    sharded.spread(ID_AND_TEXT, ROWS, ROWS)
    sources = [f"--source={shard.url(shard.account(f'key{n}', 'SELECT ON t'), '')}"
               for n, shard in enumerate(sharded.shards)]
    process = subprocess.run(
        [os.environ["TABLEMEND"], "diff", "--ask-pass", *sources, sharded.target.url()],
        input=b"key0\nkey1\nkey2\n", capture_output=True, start_new_session=True,
        env=program.environment(), timeout=program.HANG_SECONDS)
    assert process.returncode == 0, process.stderr


@on(*SAME)
def test_shard_is_given_twice_or_is_the_target(sharded):
    sharded.spread("id INTEGER, v VARCHAR(10)", ROWS, ROWS)
    first, second = (shard.url() for shard in sharded.shards[:2])
    sharded.assert_refused("apply", urls=[first, second, second], naming=["only once"])
    sharded.assert_refused("apply", urls=[first, sharded.target.url()], naming=["same table"])


@on("sqlite-postgresql")
def test_sources_of_different_engines_are_refused(pair):
    pair.create(ID_AND_TEXT)
    pair.assert_refused("diff", "--source", pair.target.url(), naming=["sqlite", "postgresql"])


@pytest.mark.parametrize("option", ["--two-way", "--replica", "--sequences"])
def test_options_that_cannot_serve_shards(sharded, option):
    split(sharded.source, ID_AND_TEXT, ROWS)
    sharded.target.create("t", ID_AND_TEXT, DAMAGED)
    sharded.assert_refused("apply", option, naming=[option, "shards"])
    sharded.assert_refused("apply", option, *MERGE, urls=[sharded.source.url()],
                           naming=[option, "shards"])


def test_several_sources_have_no_common_snapshot(sharded):
    sharded.assert_refused("diff", "--source-snapshot", "now", naming=["several sources"])
