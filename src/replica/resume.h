/* Deals with an applier that has stopped at a missing or duplicate row. It names the row, or with
 * --resume-replication puts it right and restarts the applier. No event is ever skipped.
 *
 * The barriers call this whenever they find such a stop, so a replica that stops again is resumed
 * again. If the run is killed in between, the replica is at worst still stopped. */
#pragma once

#include "model/guard-options.h"
#include "replica/channel.h"

typedef struct {
    gboolean resumes;
    gboolean hides_values; /* some columns must not be fetched, so no row is looked for */

    /* Whether the user's choice of tables takes in those that this job lacks. */
    gboolean has_all_tables, has_all_databases;
    const GuardOptions *guards;
} ResumeOptions;

typedef struct Resumer Resumer;

/* `results` are the job's TableResults. */
Resumer *resumer_new(const ResumeOptions *options, const GPtrArray *results);
void resumer_free(Resumer *resumer);

/* Whether the channel's trouble may be due to a row. */
gboolean resumer_may_handle(const Channel *channel, const Dialect *dialect);

/* Fails if a row has stopped the channel and stays in its way. Otherwise the caller reads the
 * channel again, which may now be running. `primary` is the server that it reads from. */
gboolean resumer_handle(Resumer *resumer, Connection *primary, Connection *replica,
                        const Channel *channel, GError **error);

/* Returns how often an applier has been given a new start. */
guint resumer_count_restarts(const Resumer *resumer);
