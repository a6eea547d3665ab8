/* Compares whole rows by their values, and makes a Change for each difference. Every change that a
 * comparison reports comes from here. */
#pragma once

#include "compare/change-sink.h"
#include "compare/join.h"

/* Records the change, if any, that makes the target's row under one key equal the source's. Either
 * may be NULL. Not for keyless tables. */
gboolean decide_key(const TablePair *pair, const GString *identity, const Value *const rows[SIDES],
                    ChangeSink *sink, GError **error);

/* Receives a row that only one side has returned, or has returned more copies of. The other side
 * may still have the row, so it must be looked up before it counts as a change. */
typedef gboolean (*UnpairedFunc)(const GString *identity, const Value *const rows[SIDES],
                                 gpointer data, GError **error);

/* Receives a row of the source whose key the join has had before. The row is then skipped. */
typedef gboolean (*RepeatedFunc)(const Value *row, gpointer data, GError **error);

typedef struct {
    ChangeSink *sink;
    UnpairedFunc on_unpaired; /* NULL if a row that is not in the join does not exist */
    gpointer data;
    gboolean inserts_are_certain; /* only the target's rows go to on_unpaired(); not if keyless */
    guint64 differing;            /* counts the keys that differed or were unpaired */

    RepeatedFunc on_repeated; /* NULL if any key that occurs twice is an error */
    gpointer repeated_data;
} Decision;

/* Decides every key of a join of whole rows. */
gboolean decide_join(const TablePair *pair, Join *join, Decision *decision, GError **error);

/* Returns whether two copies of a keyless row have NULL in the same columns. They need not, under
 * --empty-as-null or --zero-dates. An insert's target row has the inserted row's NULLs if any of
 * the target's copies does. */
gboolean decide_have_same_nulls(const TablePair *pair, const Row *a, const Row *b);
