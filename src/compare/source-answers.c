#include "compare/source-answers.h"

#include "sql/clause.h"

typedef struct {
    GMutex lock; /* held while the source is read */
    GBytes *bytes;
    GPtrArray *askers;
} Answer;

struct SourceAnswers {
    GMutex lock;
    GHashTable *by_key;
};

static void answer_free(gpointer data)
{
    Answer *answer = data;
    g_mutex_clear(&answer->lock);
    g_clear_pointer(&answer->bytes, g_bytes_unref);
    g_ptr_array_unref(answer->askers);
    g_free(answer);
}

SourceAnswers *source_answers_new(void)
{
    SourceAnswers *answers = g_atomic_rc_box_new0(SourceAnswers);
    g_mutex_init(&answers->lock);
    answers->by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, answer_free);
    return answers;
}

SourceAnswers *source_answers_ref(SourceAnswers *answers)
{
    return g_atomic_rc_box_acquire(answers);
}

static void source_answers_clear(gpointer data)
{
    SourceAnswers *answers = data;
    g_mutex_clear(&answers->lock);
    g_hash_table_unref(answers->by_key);
}

void source_answers_unref(SourceAnswers *answers)
{
    g_atomic_rc_box_release_full(answers, source_answers_clear);
}

/* Returns NULL if `asker` has asked for this key before. */
static Answer *find_for_new_asker(SourceAnswers *answers, const TablePair *asker, const char *key)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&answers->lock);
    Answer *answer = g_hash_table_lookup(answers->by_key, key);
    if (!answer) {
        answer = g_new0(Answer, 1);
        g_mutex_init(&answer->lock);
        answer->askers = g_ptr_array_new();
        g_hash_table_insert(answers->by_key, g_strdup(key), answer);
    }
    if (g_ptr_array_find(answer->askers, asker, NULL))
        return NULL;
    g_ptr_array_add(answer->askers, (gpointer)asker);
    return answer;
}

GBytes *source_answers_get(SourceAnswers *answers, const TablePair *asker, const char *key,
                           AnswerFunc read, gpointer data, GError **error)
{
    Answer *answer = answers ? find_for_new_asker(answers, asker, key) : NULL;
    if (!answer)
        return read(data, error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&answer->lock);
    if (!answer->bytes)
        answer->bytes = read(data, error);
    return answer->bytes ? g_bytes_ref(answer->bytes) : NULL;
}

GString *source_answers_describe(const TablePair *pair)
{
    const Table *table = pair->side[SOURCE];
    GString *key = g_string_new(NULL);
    clause_add_filters(key, pair, SOURCE);
    g_string_append_printf(key, "\n%s\n%s\n%s\n", table->schema, table->name,
                           table->subquery ? table->subquery : "");
    return key;
}

typedef struct {
    CountFunc count;
    Connection *connection;
    const TablePair *pair;
} CountRequest;

static GBytes *read_count(gpointer data, GError **error)
{
    const CountRequest *request = data;
    guint64 rows = 0;
    return request->count(request->connection, request->pair, &rows, error)
               ? g_bytes_new(&rows, sizeof rows)
               : NULL;
}

gboolean source_answers_count(SourceAnswers *answers, const char *name, CountFunc count,
                              Connection *connection, const TablePair *pair, guint64 *rows,
                              GError **error)
{
    if (!answers || connection->server->side != SOURCE)
        return count(connection, pair, rows, error);
    g_autoptr(GString) key = g_string_append(source_answers_describe(pair), name);
    g_autoptr(GBytes) answer = source_answers_get(answers, pair, key->str, read_count,
                                                  &(CountRequest){count, connection, pair}, error);
    *rows = answer ? *(const guint64 *)g_bytes_get_data(answer, NULL) : 0;
    return answer != NULL;
}
