#include "replica/open-keys.h"

#include "util/text.h"

enum {
    BATCH_BYTES = 8 << 20,
    NAMED_KEYS = 10,
};

/* Reads the next changes, one for each key. A keyless row may have several consecutive changes, so
 * `latest` carries the previous identity from one batch to the next. */
static gboolean fill_batch(SpoolReader *reader, guint most, GString *latest, GPtrArray *changes,
                           GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    for (gsize bytes = 0; changes->len < most && bytes < BATCH_BYTES;) {
        g_autoptr(Change) change = NULL;
        if (!spool_reader_next(reader, &change, error))
            return FALSE;
        if (!change)
            break;
        change_identify(change, identity);
        if (g_string_equal(identity, latest))
            continue;
        text_assign(latest, identity->str, identity->len);
        bytes += change_size(change);
        g_ptr_array_add(changes, g_steal_pointer(&change));
    }
    return TRUE;
}

static gboolean visit_batches(OpenKeys *keys, Spool *open, guint most, OpenKeysFunc func,
                              gpointer data, GError **error)
{
    g_autoptr(SpoolReader) reader =
        spool_reader_new(open, keys->table->pair, SPOOL_ALL_KINDS, error);
    g_autoptr(GString) latest = g_string_new(NULL);
    while (!change_sink_is_partial(&keys->sink)) {
        g_autoptr(GPtrArray) changes = g_ptr_array_new_with_free_func(change_free);
        if (!reader || !fill_batch(reader, most, latest, changes, error))
            return FALSE;
        if (changes->len == 0)
            return TRUE;
        if (!func(keys, changes, data, error))
            return FALSE;
    }
    keys->count = 0;
    return TRUE;
}

gboolean open_keys_visit(OpenKeys *keys, Spool *open, guint most, OpenKeysFunc func, gpointer data,
                         GError **error)
{
    GError **failure = &keys->table->error;
    if (keys->count == 0)
        return TRUE;
    keys->count = 0;
    if (!visit_batches(keys, open, most, func, data, failure))
        keys->count = 0;
    return !repair_must_end(*failure) || error_move(error, failure);
}

gboolean open_keys_visit_all(const GPtrArray *tables, Spool *open, OpenKeysFunc func, gpointer data,
                             GError **error)
{
    for (guint i = 0; i < tables->len; i++)
        if (!open_keys_visit(tables->pdata[i], open, OPEN_KEYS_BATCH, func, data, error))
            return FALSE;
    return TRUE;
}

gboolean open_keys_keep(OpenKeys *keys, const Change *change, Spool *next, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    gboolean added = FALSE;
    change_identify(change, identity);
    keys->count++;
    return spool_add(next, change, identity, &added, error);
}

gboolean open_keys_confirm(OpenKeys *keys, Change *change, GError **error)
{
    g_autoptr(GString) identity = g_string_new(NULL);
    change_identify(change, identity);
    return change_sink_add(&keys->sink, change, identity, error);
}

void open_keys_give_up(OpenKeys *keys, const Change *change)
{
    g_autofree char *key = change_describe_key(change);
    if (keys->sink.counts.still_changing++ < NAMED_KEYS)
        g_message("a row of \"%s\" (%s) kept changing", change->pair->name, key);
}

guint64 open_keys_total(const GPtrArray *tables)
{
    guint64 total = 0;
    for (guint i = 0; i < tables->len; i++)
        total += ((const OpenKeys *)tables->pdata[i])->count;
    return total;
}

gboolean open_keys_fail(const GPtrArray *tables, const GError *failure, GError **error)
{
    if (repair_must_end(failure)) {
        g_propagate_error(error, g_error_copy(failure));
        return FALSE;
    }
    for (guint i = 0; i < tables->len; i++) {
        OpenKeys *keys = tables->pdata[i];
        if (keys->count > 0 && !keys->table->error)
            keys->table->error = g_error_copy(failure);
        keys->count = 0;
    }
    return TRUE;
}
