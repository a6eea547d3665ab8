"""Random edits, syncs and kills, against a model of the three-way merge.

The model predicts every row of both sides and every conflict. So no edit is lost but by a rule, and
no deleted row returns where there is a baseline. Each example is one more series of kills.
"""

import itertools
import math
from random import Random

import pytest

from support import seeds
from support.two_way import SIDES, ProxiedPair, conflicts, rows_of

COLUMNS = ("a", "b", "stamp")
RULES = ("skip", "source", "newest:stamp", "skip", "target", "oldest:stamp")
CHUNK_ROWS = 2
CONFLICT = object()


def pick_winner(rule, rows):
    """Return the side that wins the conflict, or None."""
    if rule in SIDES:
        return SIDES.index(rule)
    if rule == "skip" or None in rows or rows[0][-1] == rows[1][-1]:
        return None
    stamps = [row[-1] for row in rows]
    known = [stamp for stamp in stamps if stamp is not None]
    return stamps.index((max if rule.startswith("newest") else min)(known))


def merge(past, rows, rule):
    """Both sides' row after a sync, where None is no row. They differ after a conflict."""
    winner = pick_winner(rule, rows)

    def choose(before, versions):
        if versions[0] == versions[1] or versions[1] == before:
            return versions[0]
        if versions[0] == before:
            return versions[1]
        return CONFLICT if winner is None else versions[winner]

    if past is None or None in rows:
        merged = choose(past, rows)
        return rows if merged is CONFLICT else [merged] * 2
    merged = tuple(choose(before, versions) for before, *versions in zip(past, *rows))
    return rows if CONFLICT in merged else [merged] * 2


class World:
    def __init__(self, pair, proxied, random, baseline):
        self.pair, self.proxied, self.random = pair, proxied, random
        self.options = ("--chunk-size", CHUNK_ROWS, *(["--baseline", baseline] if baseline else []))
        self.has_history = bool(baseline)
        self.past = {}
        self.numbers = itertools.count(1)
        self.old_values = {}
        self.puts_back = itertools.cycle([False, True, True])

    def read(self):
        """Both sides' rows, by key."""
        sides = [{key: tuple(row) for key, *row in rows_of(side)} for side in self.pair.sides]
        return {key: [side.get(key) for side in sides] for key in sorted({*sides[0], *sides[1]})}

    def put(self, side, key, row):
        database = self.pair.sides[side]
        database.query(f"DELETE FROM t WHERE id = {key}")
        if row:
            database.insert("t", [(key, *row)])

    def new_value(self, column):
        number = next(self.numbers)
        return f"v{number}" if column == 0 else None if number % 7 == 0 else number

    def new_row(self):
        return tuple(map(self.new_value, range(len(COLUMNS))))

    def edit(self, keys):
        """Delete, insert, change or change back a row, on one side or alike on both."""
        key, column = self.random.choice(keys), self.random.randrange(len(COLUMNS))
        olds = self.old_values.setdefault((key, column), [])
        value = olds[-1] if olds and self.random.random() < 0.4 else self.new_value(column)
        deletes, fresh = self.random.random() < 0.25, self.new_row()
        for side in self.random.choice([[0], [1], [0], [1], [0, 1]]):
            found = self.pair.sides[side].query(f"SELECT a, b, stamp FROM t WHERE id = {key}")
            row = found[0] if found else None
            if row:
                olds.append(row[column])
            self.put(side, key, fresh if not row else None if deletes
                     else (*row[:column], value, *row[column + 1:]))

    def remember(self):
        """Store the rows on which both sides agree as the base version."""
        present, past = self.read(), self.past
        self.past = {}
        for key, (source, target) in present.items() if self.has_history else ():
            if source == target:
                self.past[key] = source
            elif key in past:
                self.past[key] = past[key] if None in (source, target) else tuple(
                    a if a == b else old for a, b, old in zip(source, target, past[key]))

    def predict(self, rule):
        self.remember()
        before = self.read()
        return before, {key: merge(self.past.get(key), rows, rule) for key, rows in before.items()}

    def sync(self, rule, cut_off=()):
        """A key may still differ only if a kill `cut_off` its write, and the report says so."""
        before, expected = self.predict(rule)
        result = self.proxied.apply(*self.options, "--conflict", rule)
        doubted = {key for key, reason in conflicts(result).items() if "was interrupted" in reason}
        assert doubted <= set(cut_off), str(result)
        expected.update({key: before[key] for key in doubted})
        apart = {key for key, rows in expected.items() if rows[0] != rows[1]}
        left = {key: rows for key, rows in expected.items() if any(rows)}
        assert self.read() == left, str(result)
        assert set(conflicts(result)) == apart, str(result)
        result.expect(1 if apart else 0)
        self.remember()

        for key in doubted:
            self.put(0, key, before[key][1])
        with self.pair.unchanged():
            again = self.proxied.apply(*self.options, "--conflict", rule)
        assert {int(row["key"]["id"]) for row in again.rows} == apart - doubted, str(again)
        assert set(conflicts(again)) == apart - doubted, str(again)
        self.remember()

    def sync_with_kill(self, rule, side, moment):
        for fresh in range(6):
            self.put(fresh % 2, 1000 + next(self.numbers), self.new_row())
        before, expected = self.predict(rule)
        number = SIDES.index(side)
        writes = [key for key in before if expected[key][number] != before[key][number]]
        writes.sort(key=lambda key: (bool(expected[key][number]), not before[key][number]))
        chunks = math.ceil(len(writes) / CHUNK_ROWS)
        commit = chunks if isinstance(moment, int) else self.random.randint(1, chunks)
        self.proxied.kill(*self.options, "--conflict", rule, side=side, commit=commit,
                          moment=moment)

        after = self.read()
        for key, place in itertools.product(before, (0, 1)):
            assert after.get(key, [None, None])[place] in (before[key][place], expected[key][place])
        assert any(after.get(key, [None, None]) != expected[key] for key in before) or (
            (side, moment, commit) == ("source", "unanswered", chunks))
        self.remember()

        chunk = [] if isinstance(moment, int) else writes[(commit - 1) * CHUNK_ROWS:][:CHUNK_ROWS]
        for _ in range(6):
            present = self.read()
            self.edit([key for key in chunk * 3 + writes if key in present])
        # With all of its rows put back, a chunk that has committed looks like one that has not.
        if moment == "unanswered" and next(self.puts_back):
            for key in chunk:
                self.put(number, key, before[key][number])
        # A row that somebody has deleted as the chunk would have is known to be gone on both sides.
        present = self.read()
        for key in chunk:
            if not expected[key][number] and not present.get(key, [None, None])[number]:
                self.past.pop(key, None)
        is_told = moment == "before" and self.pair.sides[number].engine == "postgresql"
        self.sync("skip", cut_off=() if is_told else chunk)


def kills(pair):
    """Kill the run in the first pass, between the passes, and in the second."""
    inside_second = [("source", "before"), ("source", "unanswered")] if pair.source.server else [
        ("target", 2)]
    return [("target", "before"), ("target", "unanswered"), ("target", 1), *inside_second]


@seeds.on("sqlite-postgresql", "mariadb-postgresql", every_seed=["sqlite-postgresql"])
@pytest.mark.parametrize("has_baseline", [True, False], ids=["baseline", "no_history"])
def test_edits_syncs_and_kills(pair, seed, has_baseline, tmp_path):
    random = Random(f"{seed} {has_baseline}")
    pair.create("id INTEGER PRIMARY KEY, a VARCHAR(20), b INTEGER, stamp INTEGER")
    with ProxiedPair(pair) as proxied:
        world = World(pair, proxied, random, tmp_path / "baseline" if has_baseline else None)
        for key in range(1, 21):
            row = world.new_row()
            for side in random.choice([[0], [1], [0, 1], [0, 1]]):
                world.put(side, key, row)
        rules = itertools.cycle(random.sample(RULES, len(RULES)))
        moments = kills(pair) * int(seeds.CHOSEN_EXAMPLES or 1)
        world.sync("skip")
        for number, kill in enumerate(moments if has_baseline else moments[1::3]):
            for is_killed in [True] if number % 2 else [False, True]:
                for _ in range(25):
                    world.edit(range(1, 25))
                if is_killed:
                    world.sync_with_kill(next(rules), *kill)
                else:
                    world.sync(next(rules))
