"""The benchmark table, its variants with other keys, and its rows."""

import datetime
import hashlib
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

# Types in braces are spelled by each engine.
COLUMNS = {
    "id": "bigint NOT NULL",
    "customer_id": "int NOT NULL",
    "status": "varchar(12) NOT NULL",
    "amount": "decimal(12,2) NOT NULL",
    "note": "varchar(100)",
    "email": "varchar(64) NOT NULL",
    "created_at": "{timestamp} NOT NULL",
    "qty": "int NOT NULL",
}
QTY = "(1 + id % 20)"  # as _row() computes it


@dataclass(frozen=True)
class Key:
    """A kind of key. With `type`, the table has one more column, k, whose value is value(id)."""

    name: str
    primary: str | None = "k"
    type: str | None = None
    value: Callable[[int], object] | None = None
    options: tuple[str, ...] = ()
    changes_per_edit: int = 1


def _digest(number: int) -> bytes:
    return hashlib.blake2b(str(number).encode(), digest_size=16).digest()


def _word(number: int) -> str:
    """Of mixed case, so that binary and linguistic collations sort these differently."""
    text = _digest(number).hex()[:16]
    return text.upper() if number % 2 else text


INTEGER = Key("integer", primary="id")
KEYS = [
    INTEGER,
    Key("sparse", type="bigint", value=lambda n: n * n * 1000),
    Key("composite", primary="customer_id, id"),
    Key("decimal", type="decimal(14,2)", value=lambda n: f"{n // 100}.{n % 100:02}"),
    Key("date", type="date", value=lambda n: datetime.date.fromordinal(600_000 + n)),
    Key("text", type="varchar(16)", value=_word),
    Key("collations", type="varchar(16) COLLATE {collation}", value=_word),
    Key("uuid", type="{uuid}", value=lambda n: uuid.UUID(bytes=_digest(n), version=4)),
    Key("binary", type="{binary}", value=_word),
    Key("unindexed", primary=None, options=("--key", "id")),
    Key("keyless", primary=None, changes_per_edit=2),  # a delete and an insert
]


@dataclass(frozen=True)
class Table:
    rows: int
    key: Key = INTEGER

    @property
    def name(self) -> str:
        return f"orders_{self.key.name}_{self.rows}"

    @property
    def columns(self) -> dict[str, str]:
        return {**COLUMNS, "k": f"{self.key.type} NOT NULL"} if self.key.type else COLUMNS

    def definition(self, types: dict[str, str]) -> str:
        parts = [f"{name} {kind.format(**types)}" for name, kind in self.columns.items()]
        if self.key.primary:
            parts.append(f"PRIMARY KEY ({self.key.primary})")
        return f"CREATE TABLE {self.name} ({', '.join(parts)})"

    def text(self, directory: Path) -> Path:
        """The rows as a tab-separated file, with \\N for NULL. It is written on first use."""
        path = directory / f"{self.name}.tsv"
        if not path.exists():
            value = self.key.value
            draft = path.with_suffix(".draft")
            with draft.open("w") as output:
                for n in range(1, self.rows + 1):
                    output.write(f"{_row(n)}\t{value(n)}\n" if value else f"{_row(n)}\n")
            draft.rename(path)
        return path


def _row(n: int) -> str:
    customer = n * 7919 % 50_000
    # Exactly 11,424 of each 50,000 rows are pending, which the classic scenarios rely on.
    status = "pending" if customer < 11_424 else ("paid", "shipped", "closed")[n % 3]
    cents = n * 104_729 % 100_000
    note = "\\N" if n % 10 == 0 else f"order note {_digest(n).hex()}"
    created = datetime.datetime(2020, 1, 1) + datetime.timedelta(microseconds=n * 7_000_003)
    return (f"{n}\t{customer}\t{status}\t{cents // 100}.{cents % 100:02}\t{note}\t"
            f"u{customer}@example.com\t{created.isoformat(' ', 'microseconds')}\t{1 + n % 20}")
