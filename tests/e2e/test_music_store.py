"""A whole database with foreign keys, damaged in the tables that nothing refers to."""

from datetime import datetime, timedelta
from decimal import Decimal

from support.changes import delete, insert, update
from support.matrix import SAME, on

WORDS = ["Água de Beber", "Don't Stop", 'The "Best" Of', "AC\\DC", "Götterdämmerung", "100% Jazz"]


def refers(column, table):
    return f'FOREIGN KEY ("{column}") REFERENCES "{table}" ("Id")'


def title(number):
    return f"{WORDS[number % len(WORDS)]} {number}"


def price(number):
    return Decimal("1.99" if number % 5 == 0 else "0.99")


KEY = '"Id" INTEGER PRIMARY KEY'
STORE = {
    "Artist": (f'{KEY}, "Name" VARCHAR(120)', [(n, title(n)) for n in range(30)]),
    "Album": (f'{KEY}, "Title" VARCHAR(160) NOT NULL, "ArtistId" INTEGER NOT NULL,'
              + refers("ArtistId", "Artist"), [(n, title(n), n % 30) for n in range(60)]),
    "Track": (f'{KEY}, "Name" VARCHAR(200) NOT NULL, "AlbumId" INTEGER, "Composer" VARCHAR(220),'
              '"Price" NUMERIC(10,2) NOT NULL,' + refers("AlbumId", "Album"),
              [(n, title(n), n % 60, title(n) if n % 3 else None, price(n)) for n in range(300)]),
    "Employee": (f'{KEY}, "Name" VARCHAR(40), "ReportsTo" INTEGER,'
                 + refers("ReportsTo", "Employee"),
                 [(n, f"Employee {n}", n // 2 if n else None) for n in range(8)]),
    "Invoice": (f'{KEY}, "SellerId" INTEGER, "Date" {{timestamp}} NOT NULL,'
                + refers("SellerId", "Employee"),
                [(n, n % 8, datetime(2021, 1, 1) + timedelta(days=n)) for n in range(100)]),
    "InvoiceLine": (f'{KEY}, "InvoiceId" INTEGER NOT NULL, "TrackId" INTEGER NOT NULL,'
                    '"Price" NUMERIC(10,2) NOT NULL, "Quantity" INTEGER NOT NULL,'
                    f'{refers("InvoiceId", "Invoice")}, {refers("TrackId", "Track")}',
                    [(n, n % 100, n % 300, price(n), 1) for n in range(1200)]),
    "Playlist": (f'{KEY}, "Name" VARCHAR(120)', [(n, title(n)) for n in range(6)]),
    "PlaylistTrack": ('"PlaylistId" INTEGER NOT NULL, "TrackId" INTEGER NOT NULL,'
                      'PRIMARY KEY ("PlaylistId", "TrackId"),'
                      f'{refers("PlaylistId", "Playlist")}, {refers("TrackId", "Track")}',
                      [(n, track) for n in range(5) for track in range(0, 300, n + 1)]),
}


@on(*SAME, "mariadb-sqlite")
def test_damaged_leaf_tables_are_repaired(pair):
    for table, (columns, rows) in STORE.items():
        pair.create(columns, rows, rows, table)
    pair.target.execute(
        'DELETE FROM "InvoiceLine" WHERE "Id" IN (0, 600, 1199)',
        'UPDATE "InvoiceLine" SET "Price" = 9.99, "Quantity" = 2 WHERE "Id" = 41',
        'UPDATE "InvoiceLine" SET "TrackId" = 7 WHERE "Id" = 900',
        'INSERT INTO "InvoiceLine" VALUES (5000, 1, 1, 0.99, 1)',
        'DELETE FROM "PlaylistTrack" WHERE "PlaylistId" = 1 AND "TrackId" = 10',
        'INSERT INTO "PlaylistTrack" VALUES (5, 299)')
    pair.assert_converges([
        *(insert(key, "InvoiceLine") for key in (0, 600, 1199)),
        update(41, "Price", "Quantity", table="InvoiceLine"),
        update(900, "TrackId", table="InvoiceLine"),
        delete(5000, "InvoiceLine"),
        insert((1, 10), "PlaylistTrack"),
        delete((5, 299), "PlaylistTrack"),
    ])
