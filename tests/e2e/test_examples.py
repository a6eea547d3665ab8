"""The examples of the README and the manual, taken from those files and run on real servers."""

import contextlib
import re
from datetime import date, datetime

import pytest

from support import contrib, database, examples, replication
from support.matrix import on
from support.shards import add_shards

MANUAL = examples.in_manual()
# shows() adds the other examples to these.
TRIED = {
    "tablemend-fleets.7",  # this and the next by test_fleet_trees.py
    "tablemend-recipes.7: CHECK A FLEET EVERY WEEK",
    # by test_csv_examples.py
    "tablemend-files.7",
    "tablemend-recipes.7: KEEP REFERENCE DATA IN GIT",
    "tablemend-recipes.7: CHECK AN EXPORT",
    "tablemend-recipes.7: RESUME A STOPPED REPLICA",  # by test_stopped_replicas.py
    # by test_watch.py
    "tablemend-watch.7",
    "tablemend-recipes.7: CUT OVER TO A NEW DATABASE",
    "tablemend.1",  # by test_the_three_commands
    "tablemend-replicas.7: A replica",  # by test_repair_a_replica
    "tablemend-templates.5: ADDING A DIALECT",  # by test_templates_manual.py
}

CUSTOMERS = "id INTEGER PRIMARY KEY, email VARCHAR(50) NOT NULL UNIQUE, updated_at DATE"
ORDERS = "id INTEGER PRIMARY KEY, status VARCHAR(20), updated_at DATE"
OLD, NEW = date(2026, 11, 20), date(2026, 12, 5)
GOOD = [(1, "paid", OLD), (2, "shipped", NEW), (3, "paid", OLD)]
BAD = [(1, "paid", OLD), (2, "pending", OLD), (4, "test", OLD)]


def shows(title):
    """Give a test the displays of one example, as `texts`."""
    TRIED.add(title)
    return pytest.mark.parametrize("texts", [pytest.param(MANUAL.get(title), id="manual")])


def recipe(title):
    return shows(f"tablemend-recipes.7: {title.upper()}")


def stock(pair, orders=BAD):
    customers = [(1, "ada@example.com", OLD)]
    pair.create(CUSTOMERS, customers, customers, "customers")
    pair.create(ORDERS, GOOD, orders, "orders")


def name_sides(shell, pair, source, target):
    shell.names |= {source: pair.source.url(), target: pair.target.url()}


def name_accounts(shell, pair, password, privileges, *urls):
    """Let each of `urls`, which has ${SHOP_PASSWORD} in it, stand for a new account on its side."""
    for side, url in zip(pair.sides, urls):
        tables = ["*"] if side.engine == "mysql" else side.tables()
        user = side.account(password, *(f"{privileges} ON {table}" for table in tables))
        shell.names[url] = side.url(user, "X").replace(":X@", ":${SHOP_PASSWORD}@")


@pytest.fixture
def shell(tmp_path):
    return examples.Shell(tmp_path)


@pytest.fixture
def shop(pair, shell):
    """The shell, with the two PostgreSQL databases that most examples use."""
    stock(pair)
    name_sides(shell, pair, "postgresql://prod/shop", "postgresql://staging/shop")
    return shell


def test_every_example_of_the_manual_is_tried():
    assert set(MANUAL) == TRIED


def test_demo():
    assert "Nothing differs now" in contrib.run("demo").expect(0).stdout


# The examples that open the pages

@pytest.mark.parametrize("texts", [examples.in_readme(), MANUAL.get("tablemend.1")],
                         ids=["readme", "manual"])
@on("postgresql")
def test_the_three_commands(pair, shop, texts):
    diff, plan, apply = texts
    with pair.unchanged():
        shop.run(diff, 1)
        shop.run(plan, 1)
    assert "DELETE FROM" in (shop.directory / "fix.sql").read_text()
    shop.run(apply, 0)
    pair.assert_equal()


@shows("tablemend-equality.7")
@on("mariadb-postgresql")
def test_equality(pair, shell, texts):
    exact, loose = texts
    pair.create("id INTEGER PRIMARY KEY, name VARCHAR(9), grams {double}, taken {timestamp}",
                [(1, "salt", 2.5, datetime(2026, 12, 5, 9, 30))],
                [(1, "salt ", 2.501, datetime(2026, 12, 5, 9, 30, 0, 250000))], "samples")
    name_sides(shell, pair, "mysql://old/lab", "postgresql://new/lab")
    shell.run(exact, 1)
    shell.run(loose, 0)


@shows("tablemend-repairs.7")
@on("postgresql")
def test_repairs(pair, shop, texts):
    refusal, repair, undo = texts
    with pair.unchanged():
        shop.run(refusal, 2)
    with pair.unchanged():
        shop.run(repair, 0)
        pair.assert_equal()
        shop.run(undo, 0)


@shows("tablemend-schemas.7")
@on("postgresql")
def test_schemas(pair, shop, texts):
    add_column, clone = texts
    pair.source.execute("ALTER TABLE customers ADD phone text", "UPDATE customers SET phone = '5'")
    shop.run(add_column, 0)
    assert pair.target.values("customers") == pair.source.values("customers")
    shop.run(clone, 0)
    copy = database.Sqlite(shop.directory / "clone.db")
    assert copy.values("orders") == pair.source.values("orders")


@shows("tablemend-two-way.7")
@on("postgresql")
def test_two_way(pair, shop, texts):
    newest, with_baseline = texts
    shop.run(newest, 0)
    shop.run(with_baseline, 0)
    pair.target.execute("DELETE FROM orders WHERE id = 1")
    shop.run(with_baseline, 0)
    for side in pair.sides:
        assert side.query("SELECT * FROM orders ORDER BY id") == [*GOOD[1:], BAD[2]]


@shows("tablemend-replicas.7: A snapshot")
@on("postgresql")
def test_snapshot(pair, shop, texts):
    shop.run(*texts, 0)
    pair.assert_equal()


@shows("tablemend-output.5")
@on("postgresql")
def test_output(shop, texts):
    html, jsonl = texts
    shop.run(html, 1)
    assert "pending" in (shop.directory / "report.html").read_text()
    shop.run(jsonl, 1)


@shows("tablemend-tuning.7")
@on("postgresql")
def test_tuning(pair, shop, texts):
    def keys(text, *statuses):
        output = shop.run(text.rstrip() + " --format jsonl\n", *statuses)
        return sorted(map(int, re.findall(r'"key":\{"id":"(\d)"', output)))

    gently, by_key, recent, by_stamp = texts
    pair.target.execute("UPDATE orders SET status = 'lost' WHERE id = 1")
    assert keys(gently, 1) == [1, 2, 3, 4]
    assert keys(by_key, 1) == [3, 4]
    assert keys(recent, 1) == [2]
    assert keys(by_stamp, 0, 0, 0) == [2, 3, 4]


@shows("tablemend-tuning.7: WHY A TABLE IS SLOW")
def test_why_a_table_is_slow(pair, shell, texts):
    rows = [(key, "paid", OLD) for key in range(2000)]
    pair.create(ORDERS, rows, rows, "orders")
    pair.target.execute("UPDATE orders SET status = 'lost' WHERE id = 7")
    name_sides(shell, pair, "shop.db", "copy.db")
    shell.run(*texts, 0)
    pair.assert_equal()


@shows("tablemend-templates.5")
@on("sqlite-postgresql")
def test_templates(pair, shell, texts):
    override, show_queries = texts
    pair.create(ORDERS, GOOD, BAD, "orders")
    name_sides(shell, pair, "shop.db", "postgresql://staging/shop")
    assert "warning" not in shell.run(override, 0, 0, 0)
    pair.assert_equal()
    assert "query: target:" in shell.run(show_queries, 0)


@shows("tablemend-job.5")
@on("mariadb-postgresql")
def test_job(pair, shell, texts):
    job, commands = texts
    stock(pair)
    pair.source.create("tmp_import", ORDERS)
    pair.source.insert("orders", [(5, "cart", OLD)])
    pair.target.execute("UPDATE customers SET updated_at = NULL")
    shell.variables = {"SHOP_PASSWORD": "it's 100% /secret/"}
    name_accounts(shell, pair, shell.variables["SHOP_PASSWORD"], "ALL",
                  "mysql://me:${SHOP_PASSWORD}@old/shop",
                  "postgresql://me:${SHOP_PASSWORD}@new/shop")
    shell.write("shop.cnf", job)
    shell.run(commands, 1, 0)
    assert pair.target.query("SELECT * FROM orders ORDER BY id") == GOOD
    shell.run(commands, 0, 0)


# The recipes

@recipe("Check a migration")
@on("mariadb-postgresql")
def test_check_a_migration(pair, shell, texts):
    check, look, repair, check_again, cut_over = texts
    pair.create("id INTEGER PRIMARY KEY, phone VARCHAR(20)", [(key, "555") for key in range(59)],
                [(key,) for key in range(59)], "customers", "id INTEGER PRIMARY KEY")
    note = "Leave it with the porter"
    pair.create("id INTEGER AUTO_INCREMENT PRIMARY KEY, note VARCHAR(200)",
                *([(key, note[:length] if key == 7 else "") for key in range(1, 413)]
                  for length in (200, 20)), "orders", "id serial PRIMARY KEY, note VARCHAR(20)")
    pair.source.execute("ALTER TABLE orders AUTO_INCREMENT = 420")
    name_sides(shell, pair, "mysql://old/shop", "postgresql://new/shop")
    with pair.unchanged():
        shell.run(check, 1)
        shell.run(look, 1)
    shell.run(repair, 1, 0, 0)
    shell.run(check_again, 0)
    shell.run(cut_over, 0)
    pair.assert_equal()
    assert pair.target.query("INSERT INTO orders DEFAULT VALUES RETURNING id") == [(420,)]


@recipe("Review a fix script")
@on("postgresql")
def test_review_a_fix_script(pair, shop, texts):
    plan, review, repair = texts
    with pair.unchanged():
        shop.run(plan, 1)
        shop.run(review, 0)
    shop.run(repair, 0, 0)
    pair.assert_equal()


@recipe("Repair a replica")
def test_repair_a_replica(shell, tmp_path, texts):
    """This also runs the example of tablemend-replicas(7), to start the servers only once."""
    look, repair = texts
    with (replication.started("mariadb") as cluster,
          contextlib.closing(replication.pair_on(cluster, tmp_path)) as live):
        live.start()
        live.replicate("orders", ORDERS, GOOD)
        # The accounts have only the privileges that the recipe names.
        live.source.query("SET sql_log_bin = 0")
        reader = live.source.account("secret", "SELECT ON *")
        live.source.query("SET sql_log_bin = 1")
        writer = live.target.account("secret", "SELECT, INSERT, UPDATE, DELETE, TRIGGER ON *",
                                     "REPLICA MONITOR, BINLOG ADMIN, READ_ONLY ADMIN ON *.*")
        live.target.query("SET GLOBAL read_only = ON")
        shell.names = {"mysql://primary/shop": live.source.url(reader, "secret"),
                       "mysql://replica/shop": live.target.url(writer, "secret")}

        live.target.execute("UPDATE orders SET status = 'lost' WHERE id = 3")
        with live.unchanged():
            shell.run(look, 1)
        shell.run(repair, 0)
        live.catch_up()
        live.assert_equal()

        live.target.execute("DELETE FROM orders WHERE id = 3")
        rows, schema = MANUAL["tablemend-replicas.7: A replica"]
        shell.run(rows, 1, 0)
        live.catch_up()
        live.assert_equal()

        live.target.execute("ALTER TABLE orders DROP COLUMN status")
        shell.names["mysql://replica/shop"] = live.target.url()
        shell.run(schema, 0)
        live.assert_equal()


@recipe("Check a copy that a pipeline feeds")
@on("mariadb-postgresql")
def test_check_a_copy_that_a_pipeline_feeds(pair, shell, texts):
    check, repair = texts
    pair.create(ORDERS, GOOD, [(*row, False) for row in BAD], "orders",
                f"{ORDERS}, __deleted BOOLEAN")
    name_sides(shell, pair, "mysql://prod/shop", "postgresql://reports/shop")
    shell.run(check, 1, 0)
    shell.run(repair, 0)
    assert pair.target.query("SELECT id FROM orders WHERE __deleted") == [(4,)]


@recipe("Check merged shards")
@on("mariadb-postgresql")
def test_check_merged_shards(pair, request, server_databases, shell, texts):
    check, repair = texts
    east, west, _ = add_shards(pair, request, server_databases).shards
    rows = [(key, "paid", None) for key in range(4)]
    for number, row in enumerate(rows):
        (east, west)[number // 2].create(f"orders_{number}", ORDERS, [row])
    pair.target.create("orders", ORDERS, rows[1:])
    shell.names = {"mysql://east/shop": east.url(), "mysql://west/shop": west.url(),
                   "postgresql://dw/shop": pair.target.url(),
                   "postgresql://dw/archive": pair.target.url()}
    shell.run(check, 1)
    pair.target.empty()
    pair.target.create("orders", "shard INTEGER, id INTEGER, status VARCHAR(20), updated_at DATE,"
                                 " PRIMARY KEY (shard, id)")
    shell.run(repair, 0)
    pair.assert_target({"orders": [(row[0] // 2 + 1, *row) for row in rows]})


@recipe("Verify a shadow table")
@on("mariadb")
def test_verify_a_shadow_table(pair, shell, texts):
    pair.source.create("orders", ORDERS, GOOD)
    pair.source.create("_orders_new", ORDERS.replace("status", "state") + ", coupon VARCHAR(20)",
                       [(*row, None) for row in GOOD])
    shell.names = {"mysql://prod/shop": pair.source.url()}
    shell.run(*texts, 0)
    pair.source.execute("UPDATE _orders_new SET state = 'lost' WHERE id = 2")
    (command, _), = examples.steps(*texts)
    assert "'lost'" in shell.run(f"$ {command}\n", 1)


@recipe("Restore rows from a backup")
@on("postgresql")
def test_restore_rows_from_a_backup(pair, shell, texts):
    look, restore, undo = texts
    deleted = [(11, 7, "shipped"), (12, 7, "paid")]
    live = [(13, 7, "shipped"), (20, 7, "paid")]
    pair.create("id INTEGER PRIMARY KEY, customer_id INTEGER, status VARCHAR(20)",
                [*deleted, (13, 7, "paid"), (14, 8, "cancelled")], live, "orders")
    name_sides(shell, pair, "postgresql://scratch/shop", "postgresql://prod/shop")
    with pair.unchanged():
        shell.run(look, 1)
        shell.run(restore, 1)
        pair.assert_target({"orders": deleted + live})
        shell.run(undo, 0)


@recipe("Sync a laptop")
@on("postgresql")
def test_sync_a_laptop(pair, shop, texts):
    set_up, edit, sync, resolve = texts
    pair.source.create("items", "id INTEGER PRIMARY KEY, price INTEGER, stock INTEGER",
                       [(key, 10 * key, 5) for key in (1, 2, 3)])
    shop.run(set_up, 0, 0)
    shop.run(edit, 0, 0, 0, 0)
    shop.run(sync, 1)
    shop.run(resolve, 0)
    for side in database.Sqlite(shop.directory / "laptop.db"), pair.source:
        assert side.query("SELECT * FROM items ORDER BY id") == [(2, 25, 4), (3, 35, 5)]


# It imitates systemd: "enable" needs the timer, and "start" runs the installed service's command.
SYSTEMCTL = r"""
name=${!#} && instance=${name#*@} && unit=etc/systemd/system/${name%@*}@
[[ $1 == start ]] || exec test -f "$unit.timer"
setting() { sed -n "s|/etc/|etc/|; s/%i/$instance/; s/^$1=-\?//p" "$unit.service"; }
set -a && source "$(setting EnvironmentFile)"
$(setting ExecStart) >journal
"""


@recipe("Run a check every night")
@on("postgresql")
def test_run_a_check_every_night(pair, shell, texts):
    job, password, install, check = texts
    stock(pair, GOOD)
    pair.source.create("tmp_import", ORDERS)
    (shell.directory / "etc/systemd/system").mkdir(parents=True)
    shell.install("systemctl", SYSTEMCTL)
    shell.install("journalctl", "cat journal")
    shell.names = {"/etc/": "etc/", "/usr/share/doc/tablemend": f"{examples.ROOT}/contrib/systemd"}
    name_accounts(shell, pair, "secret", "SELECT",
                  "postgresql://checker:${SHOP_PASSWORD}@prod/shop",
                  "postgresql://checker:${SHOP_PASSWORD}@staging/shop")
    shell.write("shop.cnf", job)
    shell.write("shop.env", password)
    shell.run(install, 0, 0, 0, 0)
    shell.run(check, 0, 0)
    pair.target.execute("DELETE FROM orders WHERE id = 3")
    shell.run("$ systemctl start tablemend-check@shop\n", 1)


@recipe("Move from Percona Toolkit")
@on("mariadb")
def test_move_from_percona_toolkit(pair, shell, texts):
    wrapper, direct = texts
    stock(pair)
    shell.names = {"/usr/share/tablemend": f"{examples.ROOT}/contrib",
                   "h=prod,D=shop": pair.source.dsn(), "h=staging": f"D={pair.target.name}"}
    with pair.unchanged():
        shell.run(wrapper, 2)
    shell.run(direct, 0)
    pair.assert_equal()


def stock_converted(pair, shell):
    pair.create("id INTEGER PRIMARY KEY, placed DATETIME, shipped DATE, cents INTEGER,"
                " paid CHAR(1)",
                [(1, "2026-01-05 10:00:00", "0000-00-00", 500, "Y"),
                 (2, "2026-07-05 10:00:00", "2026-07-06", 999, "Y")],
                [(1, "2026-01-05 09:00:00Z", None, 5, "Y"),
                 (2, "2026-07-05 08:00:00Z", "2026-07-06", 9, "Y")], "orders",
                "id INTEGER PRIMARY KEY, placed timestamptz, shipped DATE, price NUMERIC(8,2),"
                " paid CHAR(1)")
    name_sides(shell, pair, "mysql://old/shop", "postgresql://new/shop")


@shows("tablemend-migrations.7")
@on("mariadb-postgresql")
def test_migrations(pair, shell, texts):
    converted, summed = texts
    stock_converted(pair, shell)
    pair.source.execute("UPDATE orders SET shipped = NULL WHERE id = 1")
    pair.target.execute("UPDATE orders SET price = 9.99 WHERE id = 2",
                        "ALTER TABLE orders ALTER paid TYPE boolean USING paid = 'Y'")
    shell.run(converted, 0)
    pair.target.create("totals", "paid CHAR(1), cents BIGINT", [("Y", 1499)])
    shell.run(summed, 0)


@recipe("Check a converted migration")
@on("mariadb-postgresql")
def test_check_a_converted_migration(pair, shell, texts):
    first, job, repair = texts
    stock_converted(pair, shell)
    shell.run(first, 1)
    shell.write("move.job", job)
    shell.run(repair, 1, 0)
    assert pair.target.query("SELECT price::text FROM orders ORDER BY id") == [("5.00",), ("9.99",)]


@recipe("Refresh staging without personal data")
@on("postgresql")
def test_refresh_staging_without_personal_data(pair, shell, texts):
    make_key, refresh = texts
    pair.create("email text PRIMARY KEY, name text, card text", [("ada@x.org", "Lovelace", "4-1")],
                table="customers")
    pair.create("id int PRIMARY KEY, email text REFERENCES customers", [(1, "ada@x.org")],
                table="orders")
    name_sides(shell, pair, "postgresql://prod/shop", "postgresql://staging/shop")
    shell.run(make_key, 0)
    shell.run(refresh, 0)
    with pair.unchanged():
        shell.run(refresh, 0)
    [(email, name, card)] = pair.target.query(
        "SELECT email, name, card FROM customers JOIN orders USING (email)")
    assert email.endswith("@example.com") and name != "Lovelace" and card is None
