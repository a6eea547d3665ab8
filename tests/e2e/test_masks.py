"""--mask and --omit-columns: the same results on every engine, and no real value anywhere."""

import hashlib
import uuid
from datetime import datetime
from decimal import Decimal

import pytest

from support import bulk, program
from support.matrix import SAME, SERVERS, on
from support.pair import BISECT, ID_AND_TEXT
from support.proxy import Proxy

KEY = "correct-horse-battery"
SECRET = hashlib.sha256(KEY.encode()).hexdigest()[:32]
KEYED = {"TABLEMEND_MASK_KEY": KEY}
EVERY = [*SAME, "mysql84"]


def digest(value):
    raw = value if isinstance(value, bytes) else value.encode()
    return hashlib.sha256(SECRET.encode() + raw).hexdigest()


def masks(**rules):
    return [f"--mask={column}={rule}" for column, rule in rules.items()]


@on(*EVERY)
def test_each_rule_gives_the_documented_value(pair):
    token = uuid.UUID(int=7)
    has_uuid = pair.source.server is None or pair.source.server.name != "mysql84"
    pair.create("id INTEGER PRIMARY KEY, name VARCHAR(40), code CHAR(4), email VARCHAR(20),"
                f" raw {{short_binary}}, token {'UUID' if has_uuid else 'CHAR(36)'}, note {{text}},"
                " pay DECIMAL(8,2), born DATE, phone VARCHAR(9)",
                [(1, "Zoë", "ab", "z@x.org", b"\0\xff", token, "n", 5, "1990-01-02", "555"),
                 (2, *[None] * 9)])
    options = masks(name="hash", code="hash", email="email", raw="hash", token="hash",
                    note="value:it's=x", pay="value:100", born="value:2000-01-01", phone="null")
    pair.apply(*options, **KEYED).expect(0)
    h = digest(str(token))
    masked = f"{h[:8]}-{h[8:12]}-4{h[13:16]}-8{h[17:20]}-{h[20:32]}" if has_uuid else h[:16]
    pair.assert_target([
        (1, digest("Zoë")[:16], digest("ab")[:4], digest("z@x.org")[:8] + "@example.com",
         bytes.fromhex(digest(b"\0\xff"))[:16], masked, "it's=x", Decimal(100),
         datetime(2000, 1, 1), None), (2, *[None] * 9)])
    pair.diff(*options, *BISECT, **KEYED).expect(0)
    pair.diff(*options, TABLEMEND_MASK_KEY="another").expect(1)
    pair.target.execute("UPDATE t SET pay = 1 WHERE id = 1")
    pair.diff(*options, *BISECT, **KEYED).expect(1)


@on(*EVERY)
def test_masked_integers_keep_keys_and_joins(pair):
    ids = [*range(-3, 300), 32767, -32768, 2**31 - 1, 2**31, 123456789, 2**63 - 1, -2**63]
    small = [number for number in ids if -2**15 <= number < 2**15]
    pair.create("id BIGINT PRIMARY KEY, n INTEGER", [(i, n) for n, i in enumerate(ids)], table="p")
    pair.create("n INTEGER PRIMARY KEY, p_id SMALLINT", [(ids.index(i), i) for i in small],
                table="c")
    options = ("--mask", "p.id=hash", "--mask", "p_id=hash")
    pair.apply(*options, **KEYED).expect(0)
    assert pair.target.query("SELECT count(*) FROM p JOIN c ON id = p_id AND p.n = c.n") == [
        (len(small),)]
    masked = [row[0] for row in pair.target.query("SELECT id FROM p ORDER BY n")]
    assert sum(before == after for before, after in zip(ids, masked)) < 12
    # The same on every engine, and in every release.
    assert hashlib.sha256(repr(masked).encode()).hexdigest()[:12] == "9a43d98db32d"
    pair.diff(*options, *BISECT, **KEYED).expect(0)


@on(*SAME)
def test_a_masked_key_does_not_cost_a_scan_for_each_chunk(pair):
    pair.create(ID_AND_TEXT, [(n, "v") for n in range(1000, 1600)],
                [(n, "old") for n in range(300)])
    log = pair.apply("--mask=id=hash", "--chunk-size=10", "--summary", "-vv", **KEYED).expect(0)
    assert 0 < log.stderr.count("masked */") < 30
    pair.diff("--mask=id=hash", **KEYED).expect(0)


@on("postgresql")
def test_rows_that_change_behind_a_masked_key_are_corrected(pair):
    """There are too many keys for one lookup, but too few to verify the whole table."""
    pair.create("id TEXT PRIMARY KEY, n INTEGER, v TEXT")
    pair.source.execute("INSERT INTO t SELECT n, n, 'old' FROM generate_series(1, 41000) AS n")
    pair.target.execute("INSERT INTO t SELECT "
                        f"left(encode(sha256(('{SECRET}' || n)::bytea), 'hex'),"
                        " 16), n, 'old' FROM generate_series(10101, 41000) AS n")
    edits = ["UPDATE t SET v = 'new' WHERE n <= 50; DELETE FROM t WHERE n BETWEEN 51 AND 60"]

    def edit_source(request):
        if edits and b"COMMIT" in request:
            pair.source.execute(edits.pop())

    with Proxy(pair.target.server, on_request=edit_source) as proxy:
        result = pair.apply("--mask=id=hash", "--summary", "--jobs=1", "-v",
                            target=proxy.plain_url(pair.target), **KEYED).expect(0)
    assert not edits and "checked after the last chunk" in result.stderr
    assert pair.target.query("SELECT v, count(*) FROM t GROUP BY v ORDER BY v") == [
        ("new", 50), ("old", 40940)]


def plant_people(pair, rows):
    """Every real value has the word "private" in it."""
    columns = ("login VARCHAR(40) PRIMARY KEY, n INTEGER, email VARCHAR(60), note VARCHAR(40),"
               " ssn VARCHAR(40), shout VARCHAR(60) GENERATED ALWAYS AS (upper(email)) STORED")
    pair.create(columns)
    pair.source.insert("t", [(f"private{n}", n, f"private{n}@x.org", f"private {n}", f"private-{n}")
                             for n in range(rows)], "login, n, email, note, ssn")
    pair.source.execute("CREATE INDEX by_ssn ON t (ssn)")
    return [*masks(login="hash", email="email", note="value:-"), "--omit-columns", "ssn"]


def assert_hidden(*outputs):
    for output in outputs:
        data = output if isinstance(output, bytes) else output.encode()
        for word in b"private", b"private".hex().encode():
            assert word not in data.lower()


class Recording:
    """Runs tablemend through proxies, and searches all that it sends, receives and writes."""

    def __init__(self, pair, directory):
        self.pair = pair
        self.directory = directory / "outputs"
        self.directory.mkdir()

    def run(self, *arguments):
        pair, traffic, to_target = self.pair, [], []
        with (Proxy(pair.source.server, on_request=traffic.append, on_reply=traffic.append) as near,
              Proxy(pair.target.server, on_request=to_target.append) as far):
            result = pair.run(*arguments, "-vv", source=near.plain_url(pair.source),
                              target=far.plain_url(pair.target), **KEYED)
        files = [path.read_bytes() for path in self.directory.rglob("*") if path.is_file()]
        outputs = [result.stdout.encode(), result.stderr.encode(), b"".join(to_target), *files]
        assert b"masked" in b"".join(traffic)
        assert_hidden(b"".join(traffic), *outputs)
        for output in outputs:
            assert KEY.encode() not in output and SECRET[:8].encode() not in output
        return result


@on(*SERVERS, "mysql84-postgresql")
def test_no_real_value_and_no_key_reaches_any_output(pair, tmp_path):
    options = plant_people(pair, 40)
    recording = Recording(pair, tmp_path)
    out = recording.directory
    recording.run("plan", *options, "-o", out / "fix.sql", "--format", "html").expect(1)
    recording.run("apply", *options, "--undo", out / "undo", "--limit", "30").expect(1)
    pair.target.execute("UPDATE t SET note = 'edited' WHERE n = 3")
    recording.run("diff", *options, *BISECT, "--format", "jsonl").expect(1)
    # A failure keeps the checkpoint, so that it is searched too.
    pair.target.execute("ALTER TABLE t ADD CONSTRAINT few CHECK (note <> '-' OR n <> 3)")
    recording.run("apply", *options, "--checkpoint", out / "checkpoint").expect(2)
    pair.target.execute("ALTER TABLE t DROP CONSTRAINT few")
    recording.run("apply", *options, "--checkpoint", out / "checkpoint").expect(0)
    recording.run("diff", *options).expect(0)
    assert pair.target.query("SELECT count(*), count(ssn) FROM t") == [(40, 0)]
    assert_hidden(repr(pair.target.snapshot()))


@on(*SAME)
def test_a_bulk_copy_is_masked(pair, tmp_path):
    pair.create(bulk.COLUMNS.format("INTEGER"))
    bulk.fill(pair.source, value="'private'")
    if pair.source.engine == "mysql":
        pair.source.query("ANALYZE TABLE t")
    arguments = ("apply", "--summary", "--mask", "v=hash")
    result = (Recording(pair, tmp_path).run(*arguments) if pair.source.server
              else pair.run(*arguments, "-v", **KEYED))
    assert "copy" in bulk.writers_of(result.expect(0))[0]
    assert pair.target.query("SELECT DISTINCT v FROM t WHERE v IS NOT NULL") == [
        (digest("private")[:16],)]


@on(*SAME, "postgresql-sqlite")
def test_a_new_table_is_masked(pair):
    options = plant_people(pair, 3)
    pair.target.execute("DROP TABLE t")
    result = pair.apply("--schema", "-vv", *options, **KEYED).expect(0)
    assert_hidden(result.stdout, result.stderr, repr(pair.target.snapshot()))
    assert pair.target.query("SELECT count(*) FROM t") == [(3,)]


@on("postgresql")
def test_an_error_does_not_quote_a_real_value(pair):
    options = plant_people(pair, 3)
    result = pair.assert_refused("apply", *options, "--source-where", "email::int > 0",
                                 naming=["withheld"], **KEYED)
    assert_hidden(result.stdout, result.stderr)


@on("postgresql")
def test_constants_of_other_types(pair):
    pair.execute("CREATE TYPE mood AS ENUM ('good', 'bad')")
    pair.create("id int PRIMARY KEY, m mood, j jsonb, a int[], b boolean",
                [(1, "bad", "[1]", "{1}", True)])
    pair.apply(*masks(m="value:good", j="value:{}", a="value:{}", b="value:false")).expect(0)
    assert pair.target.query("SELECT * FROM t") == [(1, "good", {}, [], False)]
    pair.assert_refused("diff", "--mask", "m=value:odd", naming=["--mask", '"odd"'])


@on("postgresql")
def test_a_child_table_must_be_masked_too(pair):
    pair.create("id int PRIMARY KEY, v text", [(1, "private")])
    pair.execute("CREATE TABLE child (PRIMARY KEY (id)) INHERITS (t)")
    pair.source.insert("child", [(2, "private")])
    pair.assert_refused("apply", "--mask", "t.v=null", naming=['"child"'])
    pair.apply("--mask", "v=null").expect(0)
    assert pair.target.query("SELECT id, v FROM t ORDER BY id") == [(1, None), (2, None)]


@on("mariadb", "mysql84-postgresql", "postgresql-mariadb")
def test_equal_masked_rows_are_not_fetched(pair):
    pair.create("id INTEGER PRIMARY KEY, a VARCHAR(30) NOT NULL, b VARCHAR(30) NOT NULL")
    pair.source.insert("t", [(n, f"a{n}", f"b{n}") for n in range(3000)])
    options = masks(a="hash", b="email")
    pair.apply(*options, "--summary", **KEYED).expect(0)
    replies = []
    with Proxy(pair.source.server, on_reply=replies.append) as proxy:
        pair.diff(*options, *BISECT, source=proxy.plain_url(pair.source), **KEYED).expect(0)
    assert b"".join(replies).count(b"@example.com") < 500


@pytest.mark.parametrize(("options", "words"), [
    (["--mask", "emial=null"], ['"emial"', '"email"']),
    (["--omit-columns", "snn"], ['"snn"']),
    (["--mask", "email=hsah"], ["hsah"]),
    (["--mask", "n=email"], ["--mask n=email", "INTEGER"]),
    (["--omit-columns", "login"], ["in the key"]),
    (["--mask", "email=null", "--source-expr", "note=email"], ["masked column"]),
])
def test_refusals(pair, options, words):
    plant_people(pair, 1)
    pair.assert_refused("apply", *options, naming=words, **KEYED)


@pytest.mark.parametrize("query", [
    "SELECT n, email, email AS note FROM t",
    "SELECT n, t.email, upper(t.email) || note AS note FROM t",
    "SELECT * FROM (SELECT n, email, email AS note FROM t) AS inner_query",
    "WITH c AS (SELECT DISTINCT n, email, email AS note FROM t) SELECT * FROM c",
    "SELECT n, email, note FROM t WHERE n = 0 UNION SELECT n, email, email FROM t WHERE n = 1",
    "SELECT n, email, (SELECT max(email) FROM t) AS note FROM t",
])
def test_a_query_cannot_rename_a_masked_column(pair, query):
    plant_people(pair, 2)
    pair.target.create("q", "n INTEGER PRIMARY KEY, email TEXT, note TEXT")
    options = (f"--source-query=q={query}", "--mask=email=value:-")
    pair.assert_refused("apply", *options, naming=["--source-query q", "masked or omitted"])
    pair.apply(*options, "--mask=note=value:-").expect(0)
    pair.assert_target({"q": [(0, "-", "-"), (1, "-", "-")]})


@on(*SAME)
def test_other_ways_out_of_a_query(pair):
    plant_people(pair, 2)
    pair.target.create("q", "n INTEGER PRIMARY KEY, email VARCHAR(60)")
    options = ("-t", "t", "-t", "q", "--mask=email=value:-", "--omit-columns=t.ssn")
    for query, place in [
            ("SELECT n, email, shout FROM t", "shout"),
            ("SELECT n, email, ssn FROM t", "ssn"),
            ("WITH c (n, x) AS (SELECT n, email FROM t) SELECT * FROM c", "c (n, x)"),
            ("SELECT n, email FROM t UNION SELECT * FROM (SELECT n, email FROM t) x", '"*"'),
            ("SELECT a.n, a.email, b.email FROM t a JOIN t b ON a.n = b.n", "email")]:
        pair.assert_refused("apply", *options, f"--source-query=q={query}", naming=[place])
    pair.apply(*options, "--source-query=q=SELECT DISTINCT n, email FROM t WHERE n = 0 UNION ALL"
                         " SELECT n, lower(email) FROM t WHERE n = 1"
                         " AND email IN (SELECT lower(email) FROM t)").expect(0)
    pair.assert_target({"q": [(0, "-"), (1, "-")]})


@on("postgresql")
def test_harmless_queries_and_their_errors(pair):
    plant_people(pair, 2)
    pair.target.create("q", "n INTEGER PRIMARY KEY, kind TEXT")
    options = ("-t", "t", "-t", "q", "--mask=email=value:-")
    query = "--source-query=q=SELECT DISTINCT ON (email) n, 'email' AS kind FROM t"
    pair.apply(*options, query).expect(0)
    pair.assert_target({"q": [(0, "email"), (1, "email")]})
    result = pair.run("diff", *options, f"{query} WHERE email::int > 0").expect_error("withheld")
    assert_hidden(result.stdout, result.stderr)
    pair.assert_refused("apply", *options, "--source-query=q=(SELECT n, note AS kind FROM t)"
                        " UNION (SELECT n + 9, email FROM t)", naming=["masked or omitted"])


def test_a_query_needs_its_own_mask_for_a_masked_table(pair, tmp_path):
    plant_people(pair, 2)
    pair.source.create("shops", "n INTEGER PRIMARY KEY, email TEXT", [(1, "public")])
    pair.target.create("q", "n INTEGER PRIMARY KEY, email TEXT")
    job = tmp_path / "job"

    def apply(section):
        job.write_text(f"[tablemend]\nsource = {pair.source.url()}\ntarget = {pair.target.url()}\n"
                       f"include = ^[tq]$\n[table t]\nmask = email=null\n[table q]\n{section}")
        return program.run("apply", "--job", job)

    query = "source-query = SELECT DISTINCT n, t.email FROM t WHERE email LIKE '%1@%'\n"
    with pair.unchanged():
        apply(query).expect_error("--source-query q", "masked or omitted")
    apply(query + "mask = email=value:-\n").expect(0)
    pair.assert_target({"q": [(1, "-")]})
    apply("source-query = SELECT n, email FROM shops\n").expect(0)
    pair.assert_target({"q": [(1, "public")]})


def test_a_name_of_the_target_must_lead_to_a_source_column(pair):
    pair.create("id INTEGER PRIMARY KEY, address TEXT", [(1, "private")],
                target_columns="id INTEGER PRIMARY KEY, email TEXT")
    pair.assert_refused("apply", "--schema", "--mask", "email=value:-", naming=["only the target"])
    pair.apply("--mask", "email=value:-", "--map-column", "address=email").expect(0)
    pair.assert_target([(1, "-")])


def test_the_key_is_required(pair):
    pair.assert_refused("apply", *plant_people(pair, 1), naming=["TABLEMEND_MASK_KEY"])


def test_masks_of_a_job_file_add_up(pair, tmp_path):
    plant_people(pair, 2)
    job = tmp_path / "job"
    job.write_text(f"[tablemend]\nsource = {pair.source.url()}\ntarget = {pair.target.url()}\n"
                   "mask = email=email\nomit-columns = ssn\n[table t]\nmask = login=hash\n")
    program.run("apply", "--job", job, "--mask", "note=null", **KEYED).expect(0)
    assert pair.target.query("SELECT count(*) FROM t") == [(2,)]
    assert_hidden(repr(pair.target.snapshot()))
