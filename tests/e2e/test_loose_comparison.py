"""--tolerance, --time-precision and --trim loosen the comparison, and nothing else."""

from support.changes import delete, insert, update
from support.matrix import cases

PAIRS = ["sqlite", "postgresql-mariadb"]
NOON = "2024-01-02 12:00:00"


# The type; couples that become equal; couples that still differ; the options.
@cases({
    "tolerance on doubles": (PAIRS, "{double}", [(1.0, 1.0078125), (0.0, -0.005)],
                             [(1.23456789, 1.25), (1e6, 1e6 + 1), (0.0, None)],
                             "--tolerance", "0.01"),
    "tolerance on decimals": (["mariadb-postgresql"], "DECIMAL(10,3)", [("1.004", "1.006")],
                              [("1.004", "1.015")], "--tolerance", "0.01"),
    "milliseconds": (PAIRS, "{timestamp}",
                     [(NOON + ".123456", NOON + ".123999"), (NOON + ".123789", NOON + ".124"),
                      ("2024-01-02 11:59:59.999600", NOON)],
                     [(NOON + ".123456", NOON + ".124"), (NOON + ".123789", NOON + ".124001")],
                     "--time-precision", "3"),
    "seconds": (["postgresql"], "{time}", [("12:00:00.4", "12:00:00"), ("12:00:01", "12:00:00.6")],
                [("12:00:00.4", "12:00:01")], "--time-precision", "0"),
    "trim": (PAIRS, "VARCHAR(9)", [(" a", "a  "), ("  ", "")],
             [(" a b ", "a  b"), ("a\t", "a"), (" ", None)], "--trim"),
})
def test_close_values_are_left_and_others_get_the_raw_value(pair, case):
    declared, close, far, *options = case
    rows = list(enumerate(close + far))
    columns = f"id INTEGER PRIMARY KEY, v {declared}"
    pair.create(columns, [(key, source) for key, (source, _) in rows],
                [(key, couple[key < len(close)]) for key, couple in rows])
    ends = pair.target.values("t")
    pair.target.empty()
    pair.target.create("t", columns, [(key, target) for key, (_, target) in rows])
    pair.assert_finds([update(key, "v") for key, _ in rows])
    pair.assert_converges([update(key, "v") for key, _ in rows[len(close):]], *options, ends=ends)


@cases({
    "tolerance": (PAIRS, "{double}", 1.0, 1.001, "--tolerance", "0.01"),
    "time": (PAIRS, "{timestamp}", NOON, NOON + ".000001", "--time-precision", "0"),
    "trim": (PAIRS, "VARCHAR(9)", "a", " a", "--trim"),
})
def test_keys_stay_exact(pair, case):
    declared, source, target, *options = case
    pair.create(f"k {declared} PRIMARY KEY, n INTEGER", [(source, 1)], [(target, 2)])
    pair.assert_finds([insert(1), delete(2)], *options, label="n")
