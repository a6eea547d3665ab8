/* Learns from the source's change log what happened to some keys between two reads of them. A row
 * that changes and changes back looks still to the reads, and yet a healthy replica passes through
 * the state in between.
 *
 * The answers are kept in a Bloom filter, so memory is fixed. A false answer only leaves a key
 * undecided for another round. If the log cannot be read, this object knows of no writes. */
#pragma once

#include "model/change.h"
#include "replica/replica.h"

typedef struct SourceWrites SourceWrites;

/* Opens the log at its present end, for these TablePairs. Fails only if the whole run must end. */
SourceWrites *source_writes_open(Replica *replica, const GPtrArray *pairs, GError **error);
void source_writes_free(SourceWrites *writes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceWrites, source_writes_free)

/* Adds a key to those that are followed. Add all of them before the first update. */
void source_writes_follow(SourceWrites *writes, const Change *change);

/* Reads the log up to its present end, and tells the Replica if it holds statements. */
gboolean source_writes_update(SourceWrites *writes, GError **error);

/* Whether a logged write may account for this difference: the source has inserted or deleted the
 * key, or has given a differing column the value that the target has. */
gboolean source_writes_explain(const SourceWrites *writes, const Change *change);
