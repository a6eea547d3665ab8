"""The manual's examples with CSV files."""

from datetime import date

from support import examples
from support.matrix import on

MANUAL = examples.in_manual()
ORDERS = "id INTEGER PRIMARY KEY, status VARCHAR(20), day DATE"
ROWS = [(1, "paid", date(2026, 4, 3)), (2, "geprüft", date(2026, 12, 5)), (3, None, None)]
FILE = "id,status,day\n1,paid,2026-04-03\n2,geprüft,2026-12-05\n3,,\n"


@on("postgresql")
def test_files(pair, tmp_path):
    check, plan, two_files = MANUAL["tablemend-files.7"][:3]
    pair.create(ORDERS, ROWS, ROWS[2:], "orders")
    shell = examples.Shell(tmp_path)
    shell.names = {"postgresql://prod/shop": pair.source.url(),
                   "postgresql://staging/shop": pair.target.url()}
    for name in "orders.csv", "yesterday.csv":
        shell.write(name, FILE)
    shell.write("today.csv", FILE.replace("paid", "sent"))
    (tmp_path / "Export.csv").write_text(
        "ID;Status;Day\n1;paid;03.04.2026\n2;geprüft;05.12.2026\n3;;\n", "cp1252", newline="\r\n")
    shell.run(check, 0)
    shell.run(plan, 1)
    assert pair.target.replay(tmp_path / "fix.sql").returncode == 0
    pair.assert_equal()
    assert "'sent'" in shell.run(two_files, 1)


@on("postgresql")
def test_reference_data_from_git(pair, tmp_path):
    plan, apply = MANUAL["tablemend-recipes.7: KEEP REFERENCE DATA IN GIT"]
    pair.target.create("currencies", "code text PRIMARY KEY, number text, digits int",
                       [("AUD", "036", 2), ("JPY", "392", 2)])
    shell = examples.Shell(tmp_path)
    shell.names = {"postgresql://prod/shop": pair.target.url()}
    (tmp_path / "data").mkdir()
    shell.write("data/currencies.csv", "code,number,digits\nALL,008,2\nAUD,036,2\nJPY,392,0\n")
    with pair.unchanged():
        shell.run(plan, 1)
    shell.run(apply, 0)
    pair.assert_target({"currencies": [("ALL", "008", 2), ("AUD", "036", 2), ("JPY", "392", 0)]})


@on("postgresql")
def test_check_an_export(pair, tmp_path):
    ambiguous, settled = MANUAL["tablemend-recipes.7: CHECK AN EXPORT"]
    pair.source.create("orders", ORDERS, ROWS)
    shell = examples.Shell(tmp_path)
    shell.names = {"postgresql://prod/shop": pair.source.url()}
    shell.write("export.csv", "Orders\n\nID,Status,Day\n1,paid,03/04/2026\n2,geprüft,05/12/2026\n")
    shell.run(ambiguous, 2)
    shell.run(settled, 1)
