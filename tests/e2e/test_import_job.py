"""contrib/import-job: the job that it makes of a sync-diff-inspector file is run."""

import pytest

from support import contrib, program
from support.changes import delete, insert, ordered, reported, update
from support.matrix import on
from support.pair import ID_AND_TEXT
from support.shards import add_shards

CONFIG = """\
check-thread-count = 3
[data-sources.up]
host = "{server.host}"
port = {server.port}
user = "{server.user}"
password = "{server.password}"
route-rules = {routes}
[data-sources.down]
host = "{server.host}"
port = {server.port}
user = "{server.user}"
password = "{server.password}"
[routes.schema]
schema-pattern = "{source}"
target-schema = "{target}"
[routes.table]
schema-pattern = "{source}"
table-pattern = "old"
target-schema = "{target}"
target-table = "new"
[task]
source-instances = ["up"]
target-instance = "down"
target-check-tables = ["{target}.t?", "!*.t[23]", "{target}.t3", "{target}.new", "other.t"]
target-configs = ["narrow"]
[table-configs.narrow]
target-tables = ["{target}.new", "{target}.t3"]
range = '''
id <> 3 AND
COALESCE(v, '') <> ' # ${{x}}' '''
index-fields = ["id"]
"""
SHARDED = """\
[data-sources.one]
{login}
route-rules = ["first"]
[data-sources.two]
{login}
route-rules = ["second", "third"]
[data-sources.down]
{login}
[routes.first]
schema-pattern = "{0}"
table-pattern = "t-[1-2]"
target-schema = "{target}"
target-table = "t"
[routes.second]
schema-pattern = "{1}"
table-pattern = "t-3"
target-schema = "{target}"
target-table = "t"
[routes.third]
schema-pattern = "{2}"
table-pattern = "part*"
target-schema = "{target}"
target-table = "t"
[task]
source-instances = ["one", "two"]
target-instance = "down"
target-check-tables = ["{target}.t"]
target-configs = ["narrow"]
[table-configs.narrow]
target-tables = ["{target}.t"]
range = "id < 100"
"""


class Server:
    host, port, user, password = "db", 4000, "me", "hunter2"


PLAIN = CONFIG.format(server=Server, routes=[], source="shop", target="shop")


@pytest.fixture
def convert(tmp_path):
    def run(text, *arguments):
        (tmp_path / "config.toml").write_text(text)
        result = contrib.run("import-job", tmp_path / "config.toml", *arguments)
        assert "hunter2" not in result.stdout + result.stderr
        return result
    return run


@on("mariadb")
def test_job_checks_what_the_configuration_did(pair, convert, tmp_path):
    for table in "t1", "t2", "t3", "old", "unlisted":
        pair.plant_one_of_each(table)
    pair.target.execute("RENAME TABLE old TO new")
    server = pair.source.server
    result = convert(CONFIG.format(server=server, routes=["table", "schema"],
                                   source=pair.source.name, target=pair.target.name)).expect(0)
    assert server.password not in result.stdout + result.stderr
    assert [line.split(": ")[2] for line in result.stderr.splitlines()] == [
        f"other.t, outside {pair.target.name}", "data-sources.up.password",
        "data-sources.down.password", "table-configs.narrow.index-fields"]

    (tmp_path / "job").write_text(result.stdout)
    found = program.run("diff", "--job", tmp_path / "job", "--format", "jsonl",
                        SOURCE_PASSWORD=server.password, TARGET_PASSWORD=server.password)
    assert reported(found.expect(1)) == ordered(
        [insert(3, "t1"), *(change for table in ("t1", "t3", "old")
                            for change in (update(2, "v", table=table), delete(4, table)))])


def sharded_config(server, *databases, target):
    login = (f'host = "{server.host}"\nport = {server.port}\nuser = "{server.user}"\n'
             f'password = "{server.password}"')
    return SHARDED.format(*databases, login=login, target=target)


@on("mariadb")
def test_sharded_job_repairs_the_merged_table(pair, request, server_databases, convert, tmp_path):
    shards = add_shards(pair, request, server_databases).shards
    for key, (number, table) in enumerate([(0, "t-1"), (0, "t-2"), (1, "t-3"), (2, "part9")]):
        shards[number].create(table, ID_AND_TEXT, [(key, "right")])
    shards[0].create("t-4", ID_AND_TEXT, [(50, "no shard")])
    pair.target.create("t", ID_AND_TEXT, [(0, "right"), (2, "wrong"), (9, "gone"), (100, "kept")])
    server = pair.source.server
    config = sharded_config(server, *(shard.name for shard in shards), target=pair.target.name)
    (tmp_path / "job").write_text(convert(config).expect(0).stdout)
    program.run("apply", "--job", tmp_path / "job", SOURCE_PASSWORD_1=server.password,
                SOURCE_PASSWORD_2=server.password, TARGET_PASSWORD=server.password).expect(0)
    pair.assert_target([*((key, "right") for key in range(4)), (100, "kept")])


def test_wildcard_for_the_shards_databases(convert):
    config = sharded_config(Server, "shop_*", "a", "b", target="shop")
    assert "--source-database one:NAME" in convert(config).expect(2).stderr
    job = convert(config, "--source-database=one:shop_1", "--source-database=one:shop_2").expect(0)
    lines = job.stdout.splitlines()
    assert [line.split("/")[-1] for line in lines if line.startswith("source =")] == [
        "shop_1", "shop_2", "a", "b"]
    assert "no-delete" in lines


def test_settings_that_are_carried_over(convert):
    text = PLAIN.replace("port = 4000", 'port = 4000\nsnapshot = "auto"\nsecurity.ca-path = "/a b"')
    result = convert("\ufeff" + text + 'ignore-columns = ["a", "", "b,c"]').expect(0)
    for line in ("source = mysql://me:${SOURCE_PASSWORD}@db:4000/shop?ssl-ca=/a%20b", "jobs = 3",
                 "syncpoint = auto", "[table t3]", "ignore-columns = a, b\\,c"):
        assert line in result.stdout.splitlines()


def test_what_is_lost_cannot_widen_a_repair(convert):
    shards = convert(PLAIN.replace('["up"]', '["up", "down"]'), "--source", "up").expect(0)
    assert "no-delete" in shards.stdout.splitlines() and "--source" in shards.stderr
    wild = convert(PLAIN.replace('"shop.new", "shop.t3"]', '"shop.t*"]')).expect(0)
    assert "exclude = ^(?!t3$)t.*$" in wild.stdout.splitlines() and "wildcard" in wild.stderr


def test_mistakes(convert):
    for old, new, word in (
        ('"hunter2"', "hunter2", "line 6"),
        ('"hunter2"', '["hunter2"]', "data-sources.up.password must be a string"),
        ('["narrow"]', '["absent"]', "no [table-configs.absent]"),
        ('"other.t"', '"other"', "schema.table"),
        ("[task]", "[tusk]", "no [task]"),
    ):
        result = convert(PLAIN.replace(old, new)).expect(2)
        assert word in result.stderr and not result.stdout, str(result)
