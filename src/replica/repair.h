/* Applies a plan to a live replica, in small batches, each under a source lock. If the replica
 * lags, or a table has no key to lock its rows by, replica/lagged-repair.h writes instead. */
#pragma once

#include "apply/one-way.h"

/* For one_way_apply(), with a Repair that has a source lock. */
extern const TargetOps REPLICA_TARGET;
