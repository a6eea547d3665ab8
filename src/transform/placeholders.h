/* Gives each shard its own value in --source-expr: {source} is the position of the shard's source,
 * from 1, and {table} is the name of its table as a string. */
#pragma once

#include "sql/dialect.h"

/* Returns a copy of the "COLUMN=SQL" items with the placeholders filled in. One inside quotes is
 * ordinary text. That is surely a mistake if `has_shards` is set, and this then returns NULL. */
GPtrArray *placeholders_fill(const GPtrArray *items, const Dialect *dialect, const Shard *shard,
                             gboolean has_shards, GError **error);
