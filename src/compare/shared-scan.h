/* Keeps the comparisons of one source table with several targets in step, so that the source
 * computes the first level of digests once for all of them.
 *
 * Each target has its own comparison, on its own threads, and is a member of the table's scan. The
 * members wait for each other before the table and before each chunk. So the source's digests are
 * never older than a target's by more than one chunk, as in a comparison with one target. Whatever
 * follows the first level, each member reads for itself. */
#pragma once

#include "compare/options.h"
#include "compare/scan.h"

typedef struct SharedScan SharedScan;

SharedScan *shared_scan_new(void);
void shared_scan_unref(SharedScan *scan);

/* Add every member before the first one begins. Each keeps the scan alive. */
ScanMember *shared_scan_add(SharedScan *scan);

/* Stops the others from waiting for this member. Both functions accept NULL. */
void scan_member_leave(ScanMember *member);
void scan_member_free(ScanMember *member);

/* Returns the store for the answers that concern the whole table, or NULL if `member` is. */
SourceAnswers *scan_member_answers(const ScanMember *member);

/* Waits for the other members, and raises `*rows` to the largest of their estimates. Members whose
 * chunkers are alike will take the same chunks, so each chunker is widened to the keys of all their
 * targets. `chunker` must have been measured, or be NULL. */
void scan_member_begin(ScanMember *member, Chunker *chunker, const ConnectionPair *connections,
                       guint64 *rows);

/* As chunker_next_sampled(), with the sizes that `scans` asks for. It waits for the members that
 * take the same chunks. So that they all choose the same scan, it sets the density and the cost in
 * `stats` to those of the member with the most differences. */
gboolean scan_member_next_chunk(ScanMember *member, ConnectionPair *connections,
                                const ScanSet *scans, ScanStats *stats, Chunk **next,
                                GError **error);
