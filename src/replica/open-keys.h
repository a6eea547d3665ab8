/* What the ways of rechecking a replica share: each table's keys that are not decided yet, and the
 * three things that can become of such a key other than being dropped as equal. */
#pragma once

#include "compare/change-sink.h"
#include "compare/recheck.h"
#include "replica/source-lock.h"

typedef struct {
    Replica *replica;
    SourceLock *lock; /* NULL to take no locks */
    ConnectionPair *connections;
    const CompareOptions *options;
} Rechecker;

/* The open keys wait in a spool, as the changes that were last seen. */
typedef struct {
    RecheckTable *table;
    ChangeSink sink;
    guint64 count;
} OpenKeys;

enum {
    OPEN_KEYS_BATCH = 1000
};

/* Receives a batch of changes, one for each key. */
typedef gboolean (*OpenKeysFunc)(OpenKeys *keys, GPtrArray *changes, gpointer data, GError **error);

/* Passes the table's keys in `open` to `func`, at most `most` at a time. Those that it does not
 * keep are no longer open. An error that concerns the table is stored there, and does not fail the
 * call. */
gboolean open_keys_visit(OpenKeys *keys, Spool *open, guint most, OpenKeysFunc func, gpointer data,
                         GError **error);

/* These leave a key open in `next`, confirm its difference, or count it as still changing. */
gboolean open_keys_keep(OpenKeys *keys, const Change *change, Spool *next, GError **error);
gboolean open_keys_confirm(OpenKeys *keys, Change *change, GError **error);
void open_keys_give_up(OpenKeys *keys, const Change *change);

/* In these, `tables` is an array of pointers to OpenKeys. */
gboolean open_keys_visit_all(const GPtrArray *tables, Spool *open, OpenKeysFunc func, gpointer data,
                             GError **error);
guint64 open_keys_total(const GPtrArray *tables);

/* Fails each of the tables that has open keys with a copy of `failure`, or fails the call if the
 * whole run must end. */
gboolean open_keys_fail(const GPtrArray *tables, const GError *failure, GError **error);
