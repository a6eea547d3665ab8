"""A pair whose source is three databases, each of which holds a part of every table."""

from collections import Counter

from support import database
from support.pair import Pair, assert_same_rows


class ShardedPair(Pair):
    """Runs tablemend with a --source for each of `shards`, of which `source` is the first."""

    def __init__(self, pair, others):
        super().__init__(pair.source, pair.target, pair.script.parent)
        self.shards = [pair.source, *others]
        self.sides = (*self.shards, pair.target)

    def spread(self, columns, rows, target_rows, shard_of=lambda row: row[0] % 3, table="t"):
        """Create a table everywhere, and put each of `rows` into the shard that it belongs to."""
        for number, shard in enumerate(self.shards):
            shard.create(table, columns, [row for row in rows if shard_of(row) == number])
        self.target.create(table, columns, target_rows)

    def run(self, command, *options, urls=None, **keywords):
        first, *others = urls or [shard.url() for shard in self.shards]
        return super().run(command, *options, *(f"--source={url}" for url in others),
                           source=first, **keywords)

    def assert_equal(self):
        for table in self.source.tables():
            assert_same_rows(table, self.target.values(table),
                             sum((shard.values(table) for shard in self.shards), Counter()))


def add_shards(pair, request, server_databases):
    """Return a ShardedPair with two more sources on the engine of the pair's own."""
    others = []
    for side in "second source", "third source":
        server = pair.source.server
        if not server:
            others.append(database.Sqlite(pair.script.parent / f"{side.split()[0]}.db"))
            request.addfinalizer(others[-1].drop)
            continue
        if (server.port, side) not in server_databases:
            server_databases[server.port, side] = type(pair.source)(server)
        others.append(server_databases[server.port, side])
        request.addfinalizer(others[-1].empty)
    return ShardedPair(pair, others)
