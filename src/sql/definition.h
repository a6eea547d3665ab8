/* Finds expressions in the text of a CREATE statement, for catalogs that have them nowhere else.
 * Each is given as a new string without comments, or as NULL if there is none. */
#pragma once

#include <glib.h>

/* The member of an index with that number, from 0, without its direction. */
char *definition_index_member(const char *create_index, guint number);

char *definition_index_predicate(const char *create_index);

/* The expression that generates a table's column with that number, from 0. */
char *definition_generation(const char *create_table, guint number);

/* All of a table's CHECK constraints, as one condition. */
char *definition_checks(const char *create_table);

/* Whether an expression may refer to the column. It errs on the side of TRUE. */
gboolean definition_mentions(const char *expression, const char *column);
