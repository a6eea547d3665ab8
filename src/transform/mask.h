/* Writes the SQL that masks a column on the source's server. The results of `hash` and `email`
 * depend only on the key and the value, and are the same on every engine. Users keep masked copies,
 * so those results must never change. */
#pragma once

#include "sql/dialect.h"

#define MASK_KEY_VARIABLE "TABLEMEND_MASK_KEY"

/* Fails if the rule is unknown, or needs a key that is not set. From then on, no message shows the
 * key. The first call must come before any other thread is started. */
gboolean mask_check_rule(const char *rule, GError **error);

/* Returns a text that changes with the key but does not reveal it, for a checkpoint. */
char *mask_digest_key(void);

/* Returns the SQL for the masked value, which has the column's type. `partner` is the target's
 * column, or NULL. Fails if the rule does not suit the type. */
char *mask_write(const Dialect *dialect, const Column *column, const Column *partner,
                 const char *rule, GError **error);

/* Gives a masked text the word "whole-hash" or "whole-email" if its mask is not cut short. */
void mask_note_length(Column *column, const Column *partner, const char *rule);
