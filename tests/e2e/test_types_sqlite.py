"""Between two SQLite files a value keeps its storage class and its bytes, whatever is declared."""

from support.database import Sql

INFINITY = float("inf")


def text_of(digits):
    return Sql(f"CAST(X'{digits}' AS TEXT)")


def test_untyped_column(pair):
    pair.assert_converges(pair.plant_values("t", "", [
        1, 1.0, "1", b"1", "1.0", "a\0b", "a\0c", "a", "", b"", 0, 0.0, -0.0, INFINITY, -INFINITY,
        "Inf", 2 ** 63 - 1, 2.0 ** 63, -2 ** 63, 1e-300, 5e-324]))


def test_values_of_another_class_than_declared(pair):
    pair.assert_converges([change for declared, values in {
        "INTEGER": [1, 1.5, "one", b"1", "0x10"],
        "REAL": [0.1, "tenth", b"", INFINITY],
        "TEXT": ["1", b"1", "01", "1.0"],
        "BLOB": [b"a", "a", 1, 1.0],
        "NUMERIC(10,2)": [0.99, 0.991, 1, "n/a"],
        "BOOLEAN": [1, 2, "true", 0],
        "VARCHAR(2)": ["longer than two", "a", "a "],
        "CHAR(5)": ["ab", "AB"],
        "DATE": ["2024-01-02", "2024-01-02 00:00:00", "soon", 2460311.5],
        "DATETIME": ["2024-01-02 03:04:05", "2024-01-02T03:04:05", "2024-01-02 03:04:05.000",
                     1704164645],
        "JSON": ['{"a":1}', '{"a": 1}', "{not json"],
        "TEXT COLLATE RTRIM": ["a", "a "],
    }.items() for change in pair.plant_values(declared, declared, values)])


def test_invalid_utf8(pair):
    pair.assert_converges(pair.plant_values("t", "TEXT", [
        text_of("ff"), text_of("fe"), "\ufffd", b"\xff", text_of("c328"), text_of("eda080"),
        text_of("61e282"), text_of("c080"), text_of("27bf27")]))
