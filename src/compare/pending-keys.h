/* A set of keys whose rows may differ only because the target is behind. Each key is read on both
 * sides again and again, until compare/key-history.h can tell lag from a lasting difference.
 *
 * Nothing here sleeps: the caller adds keys, and runs a pass whenever one is due. The keys wait in
 * a temporary database, so memory does not grow with their number. Like every lookup by key, a pass
 * ignores --where. Only one thread at a time may use a set. */
#pragma once

#include "compare/key-history.h"
#include "db/connection-pair.h"
#include "state/spool.h"

typedef struct PendingKeys PendingKeys;

/* Receives an outcome. `identity` is that of table_pair_identify(). For KEY_DIFFERENT, `change` is
 * ready for change_sink_add(); for the others it only names the pair and the key. A row of a
 * keyless table may have several changes: their identities then have a suffix each, as in any
 * spool. The function must not call the set's own functions. */
typedef gboolean (*KeyOutcomeFunc)(KeyOutcome outcome, Change *change, const GString *identity,
                                   gpointer data, GError **error);

typedef struct {
    gint64 delay; /* how far the target may be behind, in microseconds */

    /* The caller follows a change log, and adds a key again whenever its row changes. A key then
     * leaves the set only as KEY_EQUAL or KEY_DIFFERENT. The other outcomes are interim ones, which
     * are repeated for as long as the row stays busy. Without this, every outcome is final. */
    gboolean is_continuous;

    KeyOutcomeFunc on_outcome;
    gpointer data;
} PendingOptions;

PendingKeys *pending_keys_new(const PendingOptions *options, GError **error);
void pending_keys_free(PendingKeys *keys);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PendingKeys, pending_keys_free)

/* Adds a key, of which `cells` holds the pair's `key_count` values as `side` spells them. A key
 * that is pending already keeps its history, and becomes due. Pairs are told apart by their ids,
 * and must last until their keys have left the set. */
gboolean pending_keys_add(PendingKeys *keys, const TablePair *pair, Side side, const Value *cells,
                          GError **error);

/* Adds the key of each of the pair's changes in the spool. */
gboolean pending_keys_add_spool(PendingKeys *keys, const TablePair *pair, Spool *spool,
                                GError **error);

/* Forgets all keys of a table, without an outcome. */
gboolean pending_keys_drop(PendingKeys *keys, const TablePair *pair, GError **error);

/* Makes every key due now. */
gboolean pending_keys_hasten(PendingKeys *keys, GError **error);

/* Returns the number of a table's keys, or of all keys if `pair` is NULL. */
guint64 pending_keys_count(const PendingKeys *keys, const TablePair *pair);

/* Returns the g_get_monotonic_time() at which a pass is due, or G_MAXINT64 if the set is empty. */
gint64 pending_keys_next_due(const PendingKeys *keys);

/* Reads one batch of the due keys of each table, and reports their outcomes. It opens the
 * connections if need be. If it fails, `*failed` is the table that was being read, and the keys
 * without an outcome are still pending: the caller may try again, or drop that table. */
gboolean pending_keys_pass(PendingKeys *keys, ConnectionPair *connections, const TablePair **failed,
                           GError **error);
