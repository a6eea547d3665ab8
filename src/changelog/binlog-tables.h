/* The tables whose changes in a binary log matter: those of the pairs, and those from which a
 * foreign key cascades into them, as the log does not show the rows that a cascade changes. This
 * module does no I/O; binlog-catalog.h fills it in. */
#pragma once

#include "changelog/binlog-rows.h"
#include "changelog/sink.h"

typedef struct BinlogTable BinlogTable;

typedef struct {
    BinlogTable *child;
    char *column;                  /* one of the parent's that the foreign key refers to */
    gboolean on_delete, on_update; /* whether the key has such an action */
} BinlogCascade;

struct BinlogTable {
    char *schema, *name;
    GPtrArray *pairs;      /* TablePair, borrowed */
    GHashTable *positions; /* a column's name -> its position in the log, from 1 */
    GArray *cascades;      /* BinlogCascade, to its children */
};

typedef struct {
    Side side;
    gboolean ignores_case;  /* in the names of tables */
    GHashTable *by_name;    /* owns the BinlogTables */
    GHashTable *characters; /* a character set of single bytes -> gunichar[256] */

    /* The server logs writes as statements by default. No table then counts as fully logged, so a
     * statement need only lead to a scan of the tables that it names. */
    gboolean expects_statements;
} BinlogTables;

BinlogTables *binlog_tables_new(Side side, gboolean ignores_case);
void binlog_tables_free(BinlogTables *tables);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinlogTables, binlog_tables_free)

BinlogTable *binlog_tables_find(const BinlogTables *tables, const char *schema, const char *name);

/* Returns the table that has this name already, if there is one. */
BinlogTable *binlog_tables_add(BinlogTables *tables, const char *schema, const char *name);

/* Returns the table and all that its cascades lead to. */
GPtrArray *binlog_table_list_descendants(const BinlogTable *table);

/* Adds the events for the rows of one rows event. */
void binlog_tables_add_rows(const BinlogTables *tables, const BinlogTable *table,
                            const BinlogTableMap *map, BinlogRows *rows, LogSink *sink);

/* Adds the events for a statement, whose default database is `schema`. */
void binlog_tables_add_statement(const BinlogTables *tables, const char *statement,
                                 const char *schema, LogSink *sink);
