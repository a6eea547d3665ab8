/* Recognizes a conversion in the updates of a table, and suggests the option for it. */
#pragma once

#include "model/change.h"

/* Returns a sentence for each option that would explain most differences of some column. `updates`
 * holds a sample of the table's Changes, and `share` is the part of its rows that need an update.
 */
GPtrArray *suggest_rules(const TablePair *pair, const GPtrArray *updates, double share);
