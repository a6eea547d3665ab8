/* The description of one table on one side: its columns and indexes. db/catalog/ fills it in, in
 * terms that are the same for every engine, so that later stages need not know the engine. */
#pragma once

#include "util/suggest.h"

#include <glib.h>

/* The groups of types that tablemend can translate between engines. */
typedef enum {
    FAMILY_ANY, /* untyped: it may hold any kind of value */
    FAMILY_BOOLEAN,
    FAMILY_INTEGER,
    FAMILY_DECIMAL,
    FAMILY_FLOAT, /* 4 bytes */
    FAMILY_DOUBLE,
    FAMILY_BITS,
    FAMILY_TEXT,
    FAMILY_CHAR, /* padded with spaces */
    FAMILY_BINARY,
    FAMILY_DATE,
    FAMILY_TIME,
    FAMILY_TIMESTAMP,
    FAMILY_UUID,
    FAMILY_JSON,
    FAMILY_OTHER, /* an unknown type, handled as its text */
} Family;

typedef enum {
    TRAIT_NULLABLE = 1 << 0,
    TRAIT_GENERATED = 1 << 1,  /* computed by the server, and never written */
    TRAIT_STAMPED = 1 << 2,    /* an UPDATE changes it unless it is set explicitly */
    TRAIT_UNREADABLE = 1 << 3, /* the account may not select it */
    TRAIT_FIXED = 1 << 4,      /* shorter values are padded to its length */
    TRAIT_LISTED = 1 << 5,     /* an ENUM or SET, whose type lists the allowed values */
    TRAIT_LOSSY = 1 << 6,      /* text with no Unicode form is read as 0xFF and raw bytes */

    /* A dynamic column (SQLite) holds values of any type. A PREFERS trait is its affinity. */
    TRAIT_DYNAMIC = 1 << 7,
    TRAIT_PREFERS_TEXT = 1 << 8,
    TRAIT_PREFERS_NUMBER = 1 << 9,
    TRAIT_PREFERS_REAL = 1 << 10,

    /* Unusual values that the column can hold. */
    TRAIT_NAN = 1 << 11,
    TRAIT_INFINITY = 1 << 12,
    TRAIT_MINUS_ZERO = 1 << 13,
    TRAIT_NUL = 1 << 14,
    TRAIT_ANY_BYTES = 1 << 15,    /* text that is not UTF-8 */
    TRAIT_ANY_DAY = 1 << 16,      /* 0000-00-00, February 30 */
    TRAIT_ANY_YEAR = 1 << 17,     /* BC, or after 9999 */
    TRAIT_LONG_NUMBERS = 1 << 18, /* in JSON, more digits than a double has */

    TRAIT_HEX = 1 << 19,     /* its bytes may be read as hex digits */
    TRAIT_ALTERED = 1 << 20, /* a script adds or retypes it, so guards leave it out */

    TRAIT_INSERT_ONLY = 1 << 21, /* an INSERT may give it a value, but no UPDATE */

    TRAIT_LARGE_OBJECT = 1 << 22, /* the large objects that it refers to are compared */

    TRAIT_COMPUTED = 1 << 23, /* an option changes its values as they are read */
    TRAIT_RETYPED = 1 << 24,  /* the user's SQL computes it, and decides its type */
    TRAIT_OMITTED = 1 << 25,  /* it is neither compared nor written */
} Trait;

typedef struct {
    char *name;
    char *type;    /* as the engine spells it: decimal(12,2) */
    char *variant; /* the family and perhaps a subtype, as in timestamp.zoned; selects templates */
    Family family;
    guint traits;
    GStrv words; /* the traits' names, and any others that the dialect's templates test */
    char *charset, *collation;

    /* Columns with the same `order` sort alike on any server. It is "number" for numbers,
     * "number.integer" if every value is an integer, and NULL if ranges of the column cannot be
     * used. */
    char *order;

    /* The type's limits, each -1 or NULL if there is none. For a time, `scale` is the number of
     * fractional digits, and `minimum` and `maximum` are in seconds. */
    gint64 length;
    int precision, scale;
    char *minimum, *maximum;

    char *expression; /* SQL that templates get as ${column}, in place of the name; or NULL */
} Column;

/* An index on plain columns that covers all rows: neither partial nor on expressions. */
typedef struct {
    char *name;
    gboolean primary, unique;
    GPtrArray *columns;  /* Column, borrowed */
    GPtrArray *included; /* Column, borrowed: stored in the index, but not part of its key */
} Index;

typedef enum {
    TABLE_BASE,
    TABLE_PARTITION, /* its rows also appear in its parent */
    TABLE_VIEW,
} TableKind;

/* What is kept about a table that options have turned into a subquery; see transform/derive.h. */
typedef struct {
    GPtrArray *unusable_indexes; /* Index: those on changed columns */
    const char *filter;          /* the side's own filter, if the subquery applies it; or NULL */
    char *with_children;         /* the subquery with the rows of child tables too; or NULL */
    GHashTable *doubtful_rows;   /* Column -> a subquery of the rows whose time has no conversion */
} Derivation;

typedef struct {
    char *schema, *name;
    char *label; /* the name in reports, qualified by the schema if necessary */
    TableKind kind;
    GStrv words;           /* traits that the dialect's templates test */
    gint64 rows_estimate;  /* -1 if unknown */
    GPtrArray *columns;    /* Column; empty until the table has been described */
    GPtrArray *indexes;    /* Index, the primary key first */
    Column *rowid;         /* a hidden integer in whose order the rows are stored, or NULL */
    gboolean is_warehouse; /* queries are slow to start, and keys are not enforced */

    /* A subquery that is read instead of the table, or NULL. It serves while the table's DDL is
     * only planned, for a query of the user's, and for a derivation. */
    char *subquery;
    gboolean is_query;      /* the server's catalog knows nothing about it */
    Derivation *derivation; /* NULL unless an option changes or omits a column */
    gboolean is_new;        /* the server has no such table yet */

    /* The Shards that hold the table's rows, of which it is itself the first; or NULL. Only a
     * source has them, and it is then read through db/shards.h. */
    const GPtrArray *shards;
    const char *merged_name; /* the name that it shares with other shards, or NULL; not owned */
} Table;

typedef struct {
    Table *table;
    guint source; /* the position of its server among the sources */
    char *name;   /* for messages; it is quoted, and names the server if there are several */
} Shard;

Column *column_new(const char *name, const char *type, const char *variant, const char *words);
void column_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Column, column_free)

static inline gboolean column_has(const Column *column, guint traits)
{
    return (column->traits & traits) != 0;
}

gboolean column_has_word(const Column *column, const char *word);
void column_add_word(Column *column, const char *word);

/* Returns whether the column is an ENUM that does not list the empty string. It still holds that as
 * its error value, which MySQL stores in place of an unlisted value outside strict mode. */
gboolean column_has_error_value(const Column *column);

gboolean family_is_number(Family family);
gboolean family_is_text(Family family);

Index *index_new(const char *name, gboolean primary, gboolean unique);

Derivation *derivation_new(void);
void derivation_free(Derivation *derivation);

Table *table_new(const char *schema, const char *name);
void table_free(gpointer data);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

void table_add_word(Table *table, const char *word);

/* Returns what queries on the table must have in place of its side's own filter, or NULL. */
static inline const char *table_outer_filter(const Table *table, const char *filter)
{
    return table->derivation && table->derivation->filter ? "1 = 1" : filter;
}

/* Returns whether the table, or one of its shards, has the schema and the name of `other`. */
gboolean table_has_part_named_like(const Table *table, const Table *other);

/* Returns the column, or NULL. Case is ignored if no name matches exactly and only one does so. */
Column *table_find_column(const Table *table, const char *name);

/* These pass each Table's label, or each column's name, to suggestion_consider(). */
void suggestion_consider_tables(Suggestion *suggestion, const GPtrArray *tables);
void suggestion_consider_columns(Suggestion *suggestion, const Table *table);
