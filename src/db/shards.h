/* Reads a source table whose rows are spread over several shards. The source's Connection leads to
 * the first source, and keeps a connection to each of the others.
 *
 * A query on such a table fails unless it goes through this module, because the answer of one shard
 * must never pass for that of the whole table. Every function also takes an ordinary table. */
#pragma once

#include "db/connection.h"

/* Opens the connections to all the other sources, if there are any. */
gboolean shards_open(Connection *source, GError **error);

/* Fails unless the same SQL gives the same hashes on all the sources, which must have been opened.
 */
gboolean shards_check_alike(const Server *first, GError **error);

/* Returns the number of sources, and the connection to one of them. The first has the number 0. */
guint shards_count_sources(const Server *server);
Connection *shards_connection(Connection *source, guint number);

/* Calls `work` for all the sources at the same time. If several fail, the first one's error is
 * returned. */
typedef gboolean (*EachSourceFunc)(Connection *connection, guint source, gpointer data,
                                   GError **error);
gboolean shards_run_on_sources(Connection *first, EachSourceFunc work, gpointer data,
                               GError **error);

/* One shard's turn in shards_run(). */
typedef struct {
    Connection *connection;
    const Table *table; /* the shard, as an ordinary table */
    guint number;       /* its position among the table's shards */
    guint source;       /* the number of its source */
    GMutex *lock;       /* for the data that the calls share */
} ShardCall;

typedef gboolean (*ShardFunc)(const ShardCall *call, gpointer data, GError **error);

/* Calls `work` for each shard. The sources work at the same time, each on one of its shards after
 * another. This fails if any call does, and the error then names the shard. */
gboolean shards_run(Connection *connection, const Table *table, ShardFunc work, gpointer data,
                    GError **error);

/* The same, for one shard at a time and in their order. */
gboolean shards_run_in_turn(Connection *connection, const Table *table, ShardFunc work,
                            gpointer data, GError **error);

/* Appends each shard to `tables` as a shallow copy of its Table, to be released with g_free(). */
void shards_list(const Table *table, GPtrArray *tables);

/* These run a template on each shard of the subject's table, and take the arguments of
 * dialect_expand(). The first returns the Rows of all shards, or NULL on error. The second sets
 * `*row` to one of those rows, or to NULL. The third adds up the numbers in their first cells. */
GPtrArray *shards_query_rows(Connection *connection, GError **error, const char *template,
                             Subject subject, ...) G_GNUC_NULL_TERMINATED;
gboolean shards_query_row(Connection *connection, Row **row, GError **error, const char *template,
                          Subject subject, ...) G_GNUC_NULL_TERMINATED;
gboolean shards_query_count(Connection *connection, guint64 *count, GError **error,
                            const char *template, Subject subject, ...) G_GNUC_NULL_TERMINATED;
