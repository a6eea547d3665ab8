/* Under --all-databases, options name tables as DATABASE.TABLE. This module derives from them the
 * options for one database, in which --table and a job file's sections have plain names again. It
 * does no I/O. */
#pragma once

#include "run/pattern.h"

typedef struct {
    char *names[SIDES]; /* the target's differs if --rename says so */
    TableChoice choice;
    GArray *sections; /* TableSection; NULL if the command has none */
} DatabaseChoice;

/* Fails if --table or a section names none of the source's `databases`. */
gboolean database_choice_check(const Settings *settings, const GPtrArray *databases,
                               GError **error);

/* `has_schemas` says that a table's full name has a schema after its database. */
DatabaseChoice *database_choice_new(const Settings *settings, const char *name,
                                    gboolean has_schemas, GError **error);
void database_choice_free(DatabaseChoice *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DatabaseChoice, database_choice_free)

/* Whether the options leave out the whole database, so that it need not even be opened. */
gboolean database_choice_is_empty(const DatabaseChoice *database);
