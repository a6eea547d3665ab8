/* The regular expressions of --include, --exclude and --rename. They are matched against a table's
 * label, which lacks the schema if the search path finds the table. An expression that spells out
 * the table's schema is therefore also matched against schema.name. */
#pragma once

#include "run/settings.h"

typedef struct Patterns Patterns;

Patterns *patterns_compile(const TableChoice *choice, GError **error);
void patterns_free(Patterns *patterns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patterns, patterns_free)

/* Sets `is_selected` if no --exclude matches the table, and some --include does or none is
 * given. */
gboolean patterns_select(const Patterns *patterns, const Table *table, gboolean *is_selected,
                         GError **error);

/* Returns a list of the selected base tables that --rename gives this name, or NULL on error. */
GPtrArray *patterns_find_renamed(const Patterns *patterns, const GPtrArray *tables,
                                 const char *name, GError **error);

/* Returns the table's label as rewritten by the first --rename that matches it, or else
 * unchanged. */
char *patterns_rename(const Patterns *patterns, const Table *table, GError **error);

/* For --all-databases */

/* Returns the table's name in reports: its label, or else its full name with the database. */
char *choice_name_table(const TableChoice *choice, Side side, const Table *table);

/* Returns the database's name on the target. A --rename changes it if it turns "NAME." into another
 * name and a dot. */
char *patterns_rename_database(const Patterns *patterns, const char *database, GError **error);

/* Whether an --exclude matches "NAME." and whatever may follow it. */
gboolean patterns_exclude_database(const Patterns *patterns, const char *database);

/* Fails for a target table whose `name` is not in the database that it should be in. */
gboolean patterns_fail_for_database(const char *name, const char *database, GError **error);
