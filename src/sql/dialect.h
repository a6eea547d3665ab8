/* A dialect is a set of named SQL templates, plus the facts that one server has reported about
 * itself. All SQL is built by expanding them, so no caller needs to know the engine.
 * tablemend-templates(5) describes the files. Once its facts are set, any thread may use a
 * dialect. */
#pragma once

#include "types/table.h"

typedef struct Dialect Dialect;

Dialect *dialect_load(const char *name, GError **error);
void dialect_free(Dialect *dialect);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dialect, dialect_free)

const char *dialect_name(const Dialect *dialect);

/* Returns whether the two represent values in the same way, as MariaDB and MySQL do. */
gboolean dialect_same_engine(const Dialect *a, const Dialect *b);

/* Returns whether `dialect` has the same engine as `other`, and every template that it has. */
gboolean dialect_includes(const Dialect *dialect, const Dialect *other);

void dialect_set_fact(Dialect *dialect, const char *name, const char *value);
void dialect_copy_facts(Dialect *to, const Dialect *from);

/* Returns a fact, or else a template's unexpanded text; NULL if it is missing or empty. */
const char *dialect_get(const Dialect *dialect, const char *name);

/* Returns whether the template exists for this column's variant and is not empty; see Subject. */
gboolean dialect_covers(const Dialect *dialect, const char *name, const Column *column);

/* The table and the column that a template is expanded for. Either may be NULL.
 *
 * A table sets ${table}, its quoted name. A column sets ${column}, ${type}, ${charset},
 * ${collation}, ${length} and ${scale}. The words of both are set as flags. With a column, the most
 * specific template for its variant is used: guard.timestamp.zoned, guard.timestamp or guard. */
typedef struct {
    const Table *table;
    const Column *column;
} Subject;

#define ABOUT_NOTHING ((Subject){NULL, NULL})
#define ABOUT_TABLE(table) ((Subject){(table), NULL})
#define ABOUT_COLUMN(column) ((Subject){NULL, (column)})

/* Returns the value for a flag, which is a variable that templates only test. */
static inline const char *dialect_flag(gboolean set)
{
    return set ? "yes" : "";
}

/* These expand a template, which must exist. The arguments are pairs of a variable's name and
 * value, ended by a NULL name. A NULL value counts as empty. */
void dialect_append(const Dialect *dialect, GString *out, const char *name, Subject subject, ...)
    G_GNUC_NULL_TERMINATED;
char *dialect_expand(const Dialect *dialect, const char *name, Subject subject, ...)
    G_GNUC_NULL_TERMINATED;
void dialect_append_list(const Dialect *dialect, GString *out, const char *name, Subject subject,
                         va_list arguments);

/* These put an identifier in the dialect's quotes. */
void dialect_append_name(const Dialect *dialect, GString *out, const char *identifier);
char *dialect_quote(const Dialect *dialect, const char *identifier);

/* Folds the case of a new name in place, so that it can be written without quotes. */
void dialect_fold_name(const Dialect *dialect, char *name);

/* Some errors in a user's template appear only during expansion, which cannot return an error. The
 * handler is then called, and must end the program. */
typedef void (*DialectFaultFunc)(const GError *error);
void dialect_on_fault(DialectFaultFunc handler);
