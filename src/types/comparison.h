/* Defines what "equal" means for the values of two columns, which may differ in type and engine.
 * Checksums only flag rows; these functions make the final decision. */
#pragma once

#include "types/side.h"
#include "types/table.h"
#include "types/value.h"

typedef enum {
    COMPARE_NONE,  /* the types cannot be compared */
    COMPARE_EXACT, /* the same type on the same engine: the bytes must be identical */
    COMPARE_NUMBER,
    COMPARE_TEXT,
    COMPARE_PADDED, /* text, ignoring trailing spaces */
    COMPARE_BYTES,
    COMPARE_DATE,
    COMPARE_TIME,
    COMPARE_TIMESTAMP,
    COMPARE_UUID,
    COMPARE_JSON,
    COMPARE_SET, /* the members of a SET or an array, in any order */
} Comparison;

/* Returns the comparison's name in templates. */
const char *comparison_name(Comparison comparison);

Comparison comparison_choose(const Column *a, const Column *b, gboolean same_engine);

/* Appends the value's normal form; two values are equal if their normal forms are. Returns FALSE
 * and appends nothing if the value has none, such as 'n/a' compared as a date; it then equals only
 * itself. `family` is that of the value's column. Do not call this for COMPARE_EXACT. */
gboolean comparison_normalize(Comparison comparison, Family family, const Value *value,
                              GString *out);

/* The differences that the user has chosen to ignore. */
typedef struct {
    const char *tolerance; /* a number in normal form, or NULL */
    int time_digits;       /* the fractional digits to compare; -1 for all */
    gboolean trim;
    gboolean zero_dates_as_null, empty_as_null;
} Looseness;

typedef enum {
    ROLE_KEY,
    ROLE_COMPARED,
    ROLE_CARRIED, /* left out of the comparison, but written by an INSERT */
    ROLE_KEPT,    /* exists only in the target, and is left alone */
} Role;

typedef struct {
    const Column *side[SIDES];
    Role role;
    Comparison comparison;
    const Looseness *looseness; /* NULL for an exact comparison */
    gboolean is_unchecked;      /* by --check-columns, compared only in rows that already differ */

    /* For --target-expr in a repair; see transform/target-expressions.h. */
    guint compared_as;     /* the position of the entry that is compared in its place, or 0 */
    gboolean is_unguarded; /* this is such an entry */

    const Column *hashed[SIDES]; /* what a row's hash has in place of `side`; or NULL */
} ColumnPair;

static inline gboolean column_pair_is_compared(const ColumnPair *pair)
{
    return pair->role <= ROLE_COMPARED;
}

/* Returns whether the column is hashed, so that a difference in it alone is found. */
static inline gboolean column_pair_is_checked(const ColumnPair *pair)
{
    return column_pair_is_compared(pair) && !pair->is_unchecked && !pair->compared_as;
}

/* Returns whether one side's value is a number, as SQLite allows, while the other side's column
 * holds only dates or timestamps. */
static inline gboolean column_pair_is_numeric_date(const ColumnPair *pair, Side side,
                                                   const Value *value)
{
    const Column *other = pair->side[side_other(side)];
    return (pair->comparison == COMPARE_DATE || pair->comparison == COMPARE_TIMESTAMP) &&
           column_pair_is_compared(pair) && value_is_number(value) &&
           !family_is_text(other->family) && !column_has(other, TRAIT_DYNAMIC);
}

/* Whether the numbers in one side's dynamic column are compared by their spellings, because the
 * other side can store them only as text or bytes. The number 1 then equals the text '1'. */
gboolean column_pair_spells_numbers(const ColumnPair *pair, Side side);

/* Returns whether the value is NULL, or counts as NULL by --zero-dates or --empty-as-null. */
gboolean column_pair_counts_as_null(const ColumnPair *pair, Side side, const Value *value);

gboolean column_pair_equal(const ColumnPair *pair, const Value *source, const Value *target);

/* Appends the value's identity: bytes that are the same on both sides for exactly equal values, and
 * that sort integers, text and times in natural order. Identities can be concatenated without
 * ambiguity. */
void column_pair_identify(const ColumnPair *pair, Side side, const Value *value, GString *out);
