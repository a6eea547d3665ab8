/* Checks the chosen tables against PostgreSQL's two kinds of hierarchy. A partitioned table is read
 * with the rows of its partitions, but a parent under inheritance is read without the rows of its
 * children. If the sides differ in this, rows that both have would look surplus or missing. */
#pragma once

#include "run/table-set.h"

/* Fails each table whose hierarchy cannot be matched. A parent that is paired with a flat table,
 * and has a child that the run does not pair, gets the word "unpaired-children"; compare/absence.c
 * then looks in its children before it accepts that the parent lacks a row. */
gboolean inheritance_check(TableSet *set, ConnectionPair *connections, GError **error);

/* Fails if a column is masked or omitted in a source table, but not in a chosen table that inherits
 * from it or is its partition. That table's rows would bring real values along. */
gboolean inheritance_check_masks(TableSet *set, ConnectionPair *connections, GError **error);
