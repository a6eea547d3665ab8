/* Spells inserts as lines of tab-separated values, for engines that load those faster than they
 * parse statements. */
#pragma once

#include "model/step.h"
#include "sql/dialect.h"

/* How many of the last StepGroups are plain inserts that one load can make; perhaps none. */
guint load_count_groups(const Dialect *dialect, const GPtrArray *groups);

/* Appends the statement and the lines that make the last `count` groups. */
void load_render(const Dialect *dialect, const GPtrArray *groups, guint count, GString *sql,
                 GString *lines);

/* These give one field of a line that "unload" has made, without or with the flag `binary`. A NULL
 * gives something that is no number. */
char *load_spell_text_field(const Value *line, guint position);
char *load_spell_binary_integer(const Value *line, guint position);
