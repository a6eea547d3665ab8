/* Lets the comparisons of several targets use one answer from their common source.
 *
 * The first comparison that asks for a key reads the answer, and the others wait for it. Each
 * comparison gets a stored answer only once: one that asks again wants to know what has changed,
 * and reads the source itself. Any thread may call these functions. */
#pragma once

#include "db/connection.h"
#include "model/pair.h"

typedef struct SourceAnswers SourceAnswers;

SourceAnswers *source_answers_new(void);
SourceAnswers *source_answers_ref(SourceAnswers *answers);
void source_answers_unref(SourceAnswers *answers);

/* Returns the source's answer, or NULL on error. */
typedef GBytes *(*AnswerFunc)(gpointer data, GError **error);

/* Returns the answer for `key`, which must hold everything that the answer depends on. `asker`
 * identifies the comparison. If `read` fails, only this caller fails, and the next one reads
 * instead. If `answers` is NULL, this only calls `read`. */
GBytes *source_answers_get(SourceAnswers *answers, const TablePair *asker, const char *key,
                           AnswerFunc read, gpointer data, GError **error);

/* Returns the start of a key: the source's table, and the filters on it. */
GString *source_answers_describe(const TablePair *pair);

/* Counts rows with `count`. The result is shared under `name` if `connection` is to the source. */
typedef gboolean (*CountFunc)(Connection *connection, const TablePair *pair, guint64 *rows,
                              GError **error);
gboolean source_answers_count(SourceAnswers *answers, const char *name, CountFunc count,
                              Connection *connection, const TablePair *pair, guint64 *rows,
                              GError **error);
