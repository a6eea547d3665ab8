/* Remembers, for as long as a watch lasts, the keys that keep a table from being equal, each with
 * the rows that were last seen under it. They are kept in a temporary database, so that memory use
 * does not grow with their number. Only one thread at a time may use it. */
#pragma once

#include "model/change.h"

typedef struct KnownKeys KnownKeys;

typedef enum {
    KNOWN_NOTHING,   /* the key is not stored */
    KNOWN_CANDIDATE, /* a scan found it to differ, which may be lag */
    KNOWN_UNSETTLED, /* it keeps changing */
    KNOWN_DIFFERENT, /* it has been confirmed to differ */
    KNOWN_STATES
} KnownState;

typedef struct {
    KnownState state;
    gboolean was_confirmed; /* it has been KNOWN_DIFFERENT since it was last stored as nothing */
    Change *change;         /* NULL for KNOWN_NOTHING */
} KnownKey;

static inline void known_key_release(KnownKey *key)
{
    g_clear_pointer(&key->change, change_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KnownKey, known_key_release)

KnownKeys *known_keys_new(GError **error);
void known_keys_free(KnownKeys *keys);

/* Fills in what is stored under the key of `change`. Tables are told apart by their pairs' ids. */
gboolean known_keys_find(KnownKeys *keys, const Change *change, KnownKey *found, GError **error);

/* Replaces what is stored under the key of `key->change`. KNOWN_NOTHING removes the key. */
gboolean known_keys_store(KnownKeys *keys, const KnownKey *key, GError **error);

/* Returns a bounded batch of the table's Changes that are in `state`, in the order of their keys.
 * `position` begins empty, and is advanced for the next call. The last batch is empty. */
GPtrArray *known_keys_list(KnownKeys *keys, const TablePair *pair, KnownState state,
                           GString *position, GError **error);

/* Removes all keys of a table. */
gboolean known_keys_drop(KnownKeys *keys, const TablePair *pair, GError **error);
