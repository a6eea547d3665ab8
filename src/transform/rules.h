/* Writes the SQL of the rules that apply to all the columns of a type: time zones, zero dates and
 * empty strings. These functions ask no server. */
#pragma once

#include "model/pair.h"
#include "sql/dialect.h"

/* Returns the SQL that reads a zero date or an empty string as NULL, or NULL if neither rule
 * applies to the column. `partner` is the other side's column, and may be NULL. */
char *rules_write_nulls(const Dialect *dialect, const Column *column, const Column *partner,
                        const Looseness *looseness);

/* In a table without a key, every column identifies the row. This makes a zero date or an empty
 * string hash and match as NULL there, while a repair still reads and guards the stored value. */
void rules_match_keyless_rows(const Dialect *const dialects[SIDES], TablePair *pair,
                              const Looseness *looseness);

/* The source's times are converted to what the target would store. So the target's are compared as
 * they are, and a repair writes them in the target's zone. */
typedef struct {
    const char *from, *to;
    const Column *model; /* the column whose type the result has */
    char *sql;           /* the converted time; it raises an error if that is in doubt */
    char *doubt;         /* the condition that it is */
} ZoneConversion;

void zone_conversion_release(ZoneConversion *conversion);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZoneConversion, zone_conversion_release)

/* Returns whether the column is a timestamp without a zone. */
gboolean rules_is_local_time(const Dialect *dialect, const Column *column);

/* The result's `sql` is NULL if there is nothing to convert. The target's column, and either zone,
 * may be NULL. A side without a zone has its times in UTC. */
ZoneConversion rules_convert_zone(const Dialect *const dialects[SIDES],
                                  const Column *const columns[SIDES],
                                  const char *const zones[SIDES]);
