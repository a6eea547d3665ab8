"""Text means the same in every character set, and comes back in the column's own."""

import pytest

from support import database
from support.changes import insert, update
from support.database import Sql
from support.matrix import ORACLE, cases, on
from support.pair import ID_AND_TEXT, Pair

# Each character set holds a few of these.
CANDIDATES = "aAéÉßčЖжαאعกაԱ日本한ｱ€🛒"


def character_sets(side):
    """Every character set of the server, with those of CANDIDATES that it can hold."""
    for name, *_ in side.query("SHOW CHARACTER SET"):
        if name != "binary":
            (kept,), = side.query(
                f"SELECT CONVERT(CONVERT('{CANDIDATES}' USING {name}) USING utf8mb4)")
            yield name, "".join(character for character in kept if character in CANDIDATES)


def plant_character_sets(pair, mysql):
    sets = dict(character_sets(mysql))
    assert len(sets) > 35

    def columns(side):
        return "id INTEGER PRIMARY KEY, " + ", ".join(
            f"in_{name} VARCHAR(40)" + f" CHARSET {name}" * (side.engine == "mysql")
            for name in sets)

    right, wrong = list(sets.values()), [text[::-1] for text in sets.values()]
    pair.create(columns(pair.source), [(key, *right) for key in range(4)],
                [(0, *right), (1, *right), (2, *wrong)], target_columns=columns(pair.target))
    return [update(2, *(f"in_{name}" for name in sets)), insert(3)]


@on("mariadb", "mariadb-postgresql", "sqlite-mariadb", *ORACLE)
def test_every_mysql_character_set(pair):
    mysql = pair.source if pair.source.engine == "mysql" else pair.target
    pair.assert_converges(plant_character_sets(pair, mysql))


@on("mariadb", "mysql96")
def test_bytes_that_unicode_does_not_tell_apart(pair):
    # cp932 has two codes for each of these characters; cp1250 has none for 81 and 83.
    pair.assert_converges([
        change for name, codes in {"cp932": ["81E0", "8790", "FA54", "81CA"],
                                   "cp1250": ["81", "83", "3F"]}.items()
        for change in pair.plant_values(name, f"VARCHAR(4) CHARSET {name}",
                                        [Sql(f"_{name} X'{code}'") for code in codes])])


@on("mariadb", "mysql84")
def test_unlike_character_sets(pair):
    changes = pair.plant_values("t", "VARCHAR(9) CHARSET latin1", ["Müsli", "Musli", "€", "Ã¼"],
                                target_type="VARCHAR(9) CHARSET utf16")
    changes += pair.plant_values("mixed", "VARCHAR(9) CHARSET utf8mb4", ["🛒", "🛍", "?"])
    pair.execute("ALTER TABLE mixed DEFAULT CHARSET latin1")
    pair.assert_converges(changes)


@pytest.fixture
def encoded(pair):
    """Make a pair whose PostgreSQL sides have the given encodings; None keeps the side."""
    made = []

    def make(*encodings):
        sides = list(pair.sides)
        for number, encoding in enumerate(encodings):
            if encoding:
                sides[number] = database.Postgresql(sides[number].server, encoding)
                made.append(sides[number])
        return Pair(*sides, pair.script.parent)

    yield make
    for side in made:
        side.drop()


@cases({
    "latin1 to utf8": (["postgresql", "postgresql-mariadb"], "LATIN1", None, ["Müsli", "Ã¼", "ü"]),
    "utf8 to win1251": (["postgresql"], None, "WIN1251", ["Жук", "жук", "€"]),
    "euc_jp": (["postgresql"], "EUC_JP", "EUC_JP", ["日本", "本日", "ｱ"]),
})
def test_postgresql_encodings(encoded, case):
    source, target, texts = case
    pair = encoded(source, target)
    changes = pair.plant_values("t", "{text}", texts)
    pair.assert_converges(changes, ends=pair.source.values("t"))


@on("postgresql")
def test_same_bytes_in_unlike_encodings_differ(encoded):
    pair = encoded("LATIN1", "LATIN9")
    rows = [(1, "a"), (2, "b")]
    pair.create(ID_AND_TEXT, [*rows, (3, "¤")], [*rows, (3, "€")])
    pair.assert_finds([update(3, "v")])


@on("postgresql")
def test_sql_ascii_holds_any_bytes(encoded):
    pair = encoded("SQL_ASCII", "SQL_ASCII")
    pair.assert_converges(pair.plant_values("t", "text", [
        Sql(f"convert_from('\\x{digits}', 'SQL_ASCII')") for digits in ("ff", "fe", "c3a9", "e9")]))


@on("postgresql")
def test_character_that_the_encoding_lacks(encoded):
    pair = encoded(None, "LATIN1")
    pair.create(ID_AND_TEXT, [(1, "a"), (4711, "日本")], [(1, "a"), (4711, "??")])
    pair.assert_finds([update(4711, "v")])
    pair.assert_refused("apply", naming=['"t"'])


@cases({
    "to utf8": (["sqlite", "sqlite-postgresql"], "UTF-16le", None),
    "from utf8": (["mariadb-sqlite"], None, "UTF-16be"),
    "both": (["sqlite"], "UTF-16be", "UTF-16le"),
})
def test_utf16_sqlite(pair, case):
    for side, encoding in zip(pair.sides, case):
        if encoding:
            side.execute(f"PRAGMA encoding = '{encoding}'")
    texts = ["Müsli", "🛒", "\uff5e", "a\r\nb", "'", "", "Ā", "ÿ"]
    changes = pair.plant_values("t", "{text}", texts)
    pair.create("k {exact_text} PRIMARY KEY, v INTEGER", [(text, 1) for text in texts],
                [(text, int(text != "🛒")) for text in texts], "keyed")
    pair.assert_converges([*changes, update("🛒", "v", table="keyed")])
