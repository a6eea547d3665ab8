/* Parses the two events that carry rows in a binary log: the table map, which gives the types of a
 * table's columns, and the rows event. It splits rows into cells, and leaves their meaning to
 * binlog-value.h. */
#pragma once

#include "changelog/bytes.h"

/* The column types, as in MySQL's enum_field_types. */
typedef enum {
    BINLOG_TINY = 1,
    BINLOG_SHORT = 2,
    BINLOG_LONG = 3,
    BINLOG_FLOAT = 4,
    BINLOG_DOUBLE = 5,
    BINLOG_LONGLONG = 8,
    BINLOG_INT24 = 9,
    BINLOG_DATE = 10,
    BINLOG_YEAR = 13,
    BINLOG_VARCHAR = 15,
    BINLOG_BIT = 16,
    BINLOG_TIMESTAMP = 17,
    BINLOG_DATETIME = 18,
    BINLOG_TIME = 19,
    BINLOG_BLOB_COMPRESSED = 140,
    BINLOG_VARCHAR_COMPRESSED = 141,
    BINLOG_VECTOR = 242,
    BINLOG_JSON = 245,
    BINLOG_DECIMAL = 246,
    BINLOG_ENUM = 247,
    BINLOG_SET = 248,
    BINLOG_BLOB = 252,
    BINLOG_STRING = 254,
    BINLOG_GEOMETRY = 255,
} BinlogType;

typedef struct {
    BinlogType type;
    guint size;   /* of each value, or 0 if values have a prefix with their length */
    guint prefix; /* the size of that prefix */
    guint precision, scale;
} BinlogColumn;

typedef struct {
    guint64 id;
    char *schema, *name;
    GArray *columns; /* BinlogColumn; NULL if some type is unknown */
} BinlogTableMap;

/* `body` is the event without its header and checksum. Returns NULL if it is malformed. */
BinlogTableMap *binlog_table_map_parse(Bytes body);
void binlog_table_map_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinlogTableMap, binlog_table_map_free)

/* What the type of a rows event says about it. */
typedef struct {
    gboolean has_before, has_after;
    gboolean has_extra_data; /* version 2 */
    gboolean is_compressed;
    gboolean has_partial_json;
} BinlogRowsKind;

/* Returns FALSE if the type is not that of a rows event. */
gboolean binlog_rows_classify(guint8 type, BinlogRowsKind *kind);

typedef struct {
    BinlogRowsKind kind;
    guint64 table_id, column_count;
    gboolean ends_statement;
    Bytes columns[2]; /* bitmaps of the columns in the before and the after image */
    Bytes images;     /* those not taken yet; the caller inflates them if they are compressed */
} BinlogRows;

gboolean binlog_rows_parse(BinlogRowsKind kind, Bytes body, BinlogRows *rows);

typedef enum {
    BINLOG_CELL_OMITTED,
    BINLOG_CELL_NULL,
    BINLOG_CELL_SET,
    BINLOG_CELL_PARTIAL, /* may be a change to a JSON value, rather than the value */
} BinlogCellState;

typedef struct {
    BinlogCellState state;
    Bytes bytes; /* without the prefix */
} BinlogCell;

/* Takes the images of the next row. `before` and `after` have a cell for each of the map's columns.
 * Returns FALSE if the row does not fit the map. */
gboolean binlog_rows_take(BinlogRows *rows, const BinlogTableMap *map, BinlogCell *before,
                          BinlogCell *after);

/* Returns the bytes that so many digits of a DECIMAL's whole or fractional part take. */
guint binlog_measure_digits(guint digits);
