/* The keys that a watch of a replica has yet to decide. This is the counterpart of
 * compare/pending-keys.h for --replica, and reports the same outcomes.
 *
 * Each pass waits for the replica, and then reads every key on both sides. A key whose rows still
 * differ, and are the same as in the pass before, goes to replica/recheck.h. A busy key stays here
 * instead, so that it does not hold up the others. */
#pragma once

#include "compare/pending-keys.h"
#include "replica/recheck.h"

typedef struct ReplicaKeys ReplicaKeys;

ReplicaKeys *replica_keys_new(KeyOutcomeFunc on_outcome, gpointer data, GError **error);
void replica_keys_free(ReplicaKeys *keys);

/* Adds the change's key. The change has rows of full width, and its pair must last until the key
 * has been decided or dropped. */
gboolean replica_keys_add(ReplicaKeys *keys, const Change *change, GError **error);

/* These are as in compare/pending-keys.h. `*failed` stays NULL if the replica cannot catch up. */
void replica_keys_drop(ReplicaKeys *keys, const TablePair *pair);
void replica_keys_hasten(ReplicaKeys *keys);
guint64 replica_keys_count(const ReplicaKeys *keys, const TablePair *pair);
gint64 replica_keys_next_due(const ReplicaKeys *keys);
gboolean replica_keys_pass(ReplicaKeys *keys, const Rechecker *rechecker, const TablePair **failed,
                           GError **error);
