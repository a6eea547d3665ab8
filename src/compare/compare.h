/* Compares one table, and spools the changes that would make the target equal the source.
 *
 * This is the entry point of compare/. compare/pass.c scans the table, and compare/pass-check.c
 * checks the result against damaged indexes and concurrent writers. */
#pragma once

#include "compare/options.h"
#include "db/pool.h"
#include "model/diff-counts.h"
#include "state/spool.h"

/* Spools the changes, and counts them in `counts`. The chunks of a large table are also compared on
 * any idle connections of `pool`, which may be NULL. An index that disagrees with its table is an
 * error. */
gboolean compare_table(const TablePair *pair, ConnectionPair *connections, Pool *pool,
                       const CompareOptions *options, Spool *spool, DiffCounts *counts,
                       GError **error);

/* Does the same for only the keys that have changes in `earlier`. */
gboolean compare_keys_again(const TablePair *pair, ConnectionPair *connections,
                            const CompareOptions *options, Spool *earlier, Spool *spool,
                            DiffCounts *counts, GError **error);

/* Runs the checks that precede a repair's deletes, for changes that were found without
 * `options->for_repair`. `counts` must count the changes in `spool`. */
gboolean compare_check_deletes(const TablePair *pair, ConnectionPair *connections,
                               const CompareOptions *options, Spool *spool,
                               const DiffCounts *counts, GError **error);
