"""A stand-in for Debezium, DMS and their like, between any two engines. It is also the
application, so it knows each change without reading a log."""

import contextlib
import random
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support import replication
from support.background import wait_until

COLUMNS = replication.COLUMNS


def _connect(side):
    if side.engine == "sqlite":
        return sqlite3.connect(side.path, isolation_level=None, check_same_thread=False, timeout=60)
    return replication.connect(side)


class Replicator:
    """Creates a table of `count` rows on both sides. While its `with` block runs, it copies the
    changes that write() makes on the source to the target.

    Each change waits for up to `delay` seconds. Those of one key keep their order, and those of
    different keys do not. Up to `batch` changes are committed together. `rows` is what the source
    has, `writes` counts the changes, and `dropped` holds the keys that have lost one.
    """

    def __init__(self, pair, count, delay=0.2, batch=50, seed=0, table="t"):
        self.rows = {key: (key, 0, "first") for key in range(count)}
        self.dropped = set()
        self.writes = 0
        self._pair, self._table = pair, table
        self._count, self._delay, self._batch = count, delay, batch
        self._random = random.Random(seed)
        self._lock = threading.RLock()  # over the source's session, and all that write() changes
        self._delivering = threading.Lock()
        self._queue = []  # (when it is due, its number, key, row or None)
        self._latest = {}  # when each key's latest change is due
        pair.create(COLUMNS, self.rows.values(), self.rows.values(), table)
        for side in pair.sides:
            if side.engine == "sqlite":
                side.query("PRAGMA journal_mode = WAL")

    def __enter__(self):
        with contextlib.ExitStack() as stack:
            self._source, self._target = (stack.enter_context(contextlib.closing(_connect(side)))
                                          for side in self._pair.sides)
            self._deliveries = stack.enter_context(repeating(self._deliver, 0.005))
            self._cleanups = stack.pop_all()
        return self

    def __exit__(self, *_exception):
        self._cleanups.close()

    def write(self, *keys, drop=False):
        """Insert, update or delete each of the keys, in one transaction. With `drop` the changes
        never arrive, and write_random() leaves the keys alone from then on."""
        with self._lock:
            changes = {key: self._next_version(key) for key in keys}
            self._commit(self._source, changes)
            for key, row in changes.items():
                self.writes += 1
                if row:
                    self.rows[key] = row
                else:
                    del self.rows[key]
                if drop:
                    self.dropped.add(key)
                    continue
                due = time.monotonic() + self._random.uniform(0, self._delay)
                self._latest[key] = max(due, self._latest.get(key, 0))
                self._queue.append((self._latest[key], self.writes, key, row))

    def write_random(self, count=1, drop=False):
        """Change up to `count` random keys that have lost no change, and return them."""
        with self._lock:
            keys = set(self._random.choices(range(self._count), k=count)) - self.dropped
            self.write(*keys, drop=drop)
            return keys

    def writing(self, keys=None, count=3, pause=0.005):
        """During the block, keep changing `keys`, or else `count` random keys at a time."""
        return repeating(lambda: self.write(*keys) if keys else self.write_random(count), pause)

    @contextlib.contextmanager
    def paused(self):
        """No change arrives during the block."""
        with self._delivering:
            yield

    def drain(self):
        """Wait until every change that was not dropped has arrived."""
        wait_until(lambda: not self._queue or self._deliveries.done())
        assert not self._deliveries.done(), self._deliveries.exception()

    def _next_version(self, key):
        if key in self.rows and self._random.random() < 0.2:
            return None
        return (key, self.writes + 1, f"note {self._random.getrandbits(30)}")

    def _deliver(self):
        if not self._delivering.acquire(blocking=False):
            return
        try:
            with self._lock:
                now = time.monotonic()
                due = sorted(change for change in self._queue if change[0] <= now)
            for start in range(0, len(due), self._batch):
                self._commit(self._target,
                             {key: row for _, _, key, row in due[start:start + self._batch]})
            with self._lock:
                delivered = set(due)
                self._queue = [change for change in self._queue if change not in delivered]
        finally:
            self._delivering.release()

    def _commit(self, session, changes):
        """Give each key its row, or delete it for None, whatever the table has."""
        gone = ", ".join(str(key) for key, row in sorted(changes.items()) if not row)
        rows = ", ".join(str(row) for _, row in sorted(changes.items()) if row)
        is_mysql = type(session).__module__.startswith("pymysql")
        update = ("DUPLICATE KEY UPDATE n = VALUES(n), note = VALUES(note)" if is_mysql
                  else "CONFLICT (id) DO UPDATE SET n = excluded.n, note = excluded.note")
        cursor = session.cursor()
        cursor.execute("BEGIN")
        if gone:
            cursor.execute(f"DELETE FROM {self._table} WHERE id IN ({gone})")
        if rows:
            cursor.execute(f"INSERT INTO {self._table} (id, n, note) VALUES {rows} ON {update}")
        cursor.execute("COMMIT")


@contextlib.contextmanager
def repeating(action, pause):
    """Call `action` again and again on a thread during the block. Any error fails the block."""
    stopping = threading.Event()

    def repeat():
        while not stopping.wait(pause):
            action()

    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(repeat)
        try:
            yield job
        finally:
            stopping.set()
    job.result()
