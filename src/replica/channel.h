/* Reads the channels through which a server replicates: MySQL's replication sources, PostgreSQL's
 * subscriptions, or a standby's WAL stream. A Channel is a row of the dialect's "replica-channels"
 * query, so the rest of replica/ works alike for all engines. */
#pragma once

#include "db/connection.h"

/* The cells of a Channel. An engine may omit trailing cells that do not apply to it. */
typedef enum {
    CHANNEL_NAME,
    CHANNEL_KIND, /* selects templates: gtid, file, logical, standby, galera or group */

    /* These identify the channel's primary: its id, and the place in its log that has been read. */
    CHANNEL_ORIGIN,
    CHANNEL_FILE,
    CHANNEL_OFFSET,

    CHANNEL_TROUBLE, /* empty while it runs; else selects "trouble.*" and "remedy.*" */
    CHANNEL_CAUSE,   /* the server's own error message */

    CHANNEL_PUBLICATIONS, /* separated by LIST_SEPARATOR */

    /* MySQL's replication filters, each a list separated by commas. */
    CHANNEL_DO_SCHEMAS,
    CHANNEL_IGNORE_SCHEMAS,
    CHANNEL_DO_TABLES,
    CHANNEL_IGNORE_TABLES,
    CHANNEL_DO_PATTERNS,
    CHANNEL_IGNORE_PATTERNS,
    CHANNEL_REWRITES,

    CHANNEL_HISTORY,    /* the GTIDs that the channel has received */
    CHANNEL_DELAY,      /* the seconds by which it is configured to stay behind */
    CHANNEL_LOG_HAZARD, /* why a logged write on the replica would harm the channel, if it would */
} ChannelCell;

#define LIST_SEPARATOR "\x1f"

typedef Row Channel;

/* Returns the server's Channels, or NULL on error. A dialect without replication has none. */
GPtrArray *channels_read(Connection *connection, GError **error);

/* The same for another template that returns a row for each channel, with the name first. */
GPtrArray *channels_ask(Connection *connection, const char *template, GError **error);

/* Returns NULL if no channel has that name. */
const Channel *channels_find(const GPtrArray *channels, const char *name);

/* Returns an empty string if the cell is NULL or omitted. */
const char *channel_get(const Channel *channel, ChannelCell cell);

/* Expands the template NAME.KIND, or else NAME. The channel's cells and the values become
 * literals. */
typedef struct {
    const char *position, *offset;
    double seconds;
} ChannelValues;
char *channel_expand(const Channel *channel, const Dialect *dialect, const char *name,
                     ChannelValues values);

/* Fails, with the cause and a remedy, if the channel is not running. `connection` is to the server
 * that has the channel. */
gboolean channel_check(const Channel *channel, const Connection *connection, GError **error);

/* Whether the channel's trouble may end by itself, as when it is reconnecting. */
gboolean channel_may_recover(const Channel *channel, const Dialect *dialect);
