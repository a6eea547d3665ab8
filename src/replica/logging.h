/* Decides how a repair treats the binary log of a MySQL or MariaDB replica.
 *
 * A repair normally turns the log off for its session. Managed services do not allow that. It is
 * not needed if the replica has no log, and otherwise --log-repair accepts a logged repair, unless
 * that could stop replication. */
#pragma once

#include "replica/replica.h"

/* Tells the target's dialect to leave the log alone, if there is none or if `may_log`. Sets
 * `*is_logged` if the repair will then be logged. */
gboolean logging_choose(Replica *replica, gboolean may_log, gboolean *is_logged, GError **error);
