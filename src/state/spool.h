/* A spool stores Changes in a temporary database, so that memory use does not grow with their
 * number. The comparison fills one, and the planner and the reports read each table's changes back
 * in key order. Any thread may use a spool. After a write has failed, every later call fails
 * too. */
#pragma once

#include "model/change.h"

typedef struct Spool Spool;
typedef struct SpoolReader SpoolReader;

Spool *spool_new(GError **error);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* Frees `*spool`, which may be NULL, and replaces it with an empty spool. */
gboolean spool_renew(Spool **spool, GError **error);

/* Stores a copy of the change, unless its table already has one with that identity. Sets `*added`
 * to whether it was stored. */
gboolean spool_add(Spool *spool, const Change *change, const GString *identity, gboolean *added,
                   GError **error);

/* Returns how many changes of that kind the table has. */
guint64 spool_count(Spool *spool, const TablePair *pair, ChangeKind kind);

/* Returns a new copy of the table's change with that id, which must exist. */
Change *spool_fetch(Spool *spool, const TablePair *pair, gint64 id, GError **error);

/* These three serve report-spool.c. Each acts on the latest matching change whose identity begins
 * with `identity`: it marks the change as unwritten, replaces its rows, or removes a marked change
 * and returns it in `*change` (NULL if there is none). */
gboolean spool_mark_unwritten(Spool *spool, const TablePair *pair, const GString *identity,
                              Route route, GError **error);
gboolean spool_set_rows(Spool *spool, const Change *change, const GString *identity,
                        GError **error);
gboolean spool_take_unwritten(Spool *spool, const TablePair *pair, const GString *identity,
                              Change **change, GError **error);

/* Reads one table's changes: those of one kind, or all for SPOOL_ALL_KINDS. */
enum {
    SPOOL_ALL_KINDS = -1
};
SpoolReader *spool_reader_new(Spool *spool, const TablePair *pair, int kind, GError **error);
void spool_reader_free(SpoolReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SpoolReader, spool_reader_free)

/* Sets `*change` to a new Change, or to NULL at the end. */
gboolean spool_reader_next(SpoolReader *reader, Change **change, GError **error);

/* Removes the table's deletes, and remembers how many rows each one was for. */
gboolean spool_withdraw_deletes(Spool *spool, const TablePair *pair, GError **error);

/* Sets `*copies` to the number of rows with this identity whose deletes were withdrawn. */
gboolean spool_count_withdrawn(Spool *spool, const TablePair *pair, const GString *identity,
                               guint64 *copies, GError **error);

/* Removes the delete under a key, and sets `*removed` if there was one. */
gboolean spool_remove_delete(Spool *spool, const TablePair *pair, const GString *identity,
                             gboolean *removed, GError **error);

/* Adds to `to` a change for each key that the table has in `from`. */
gboolean spool_copy_table(Spool *from, Spool *to, const TablePair *pair, GError **error);
