#include "watch/inbox.h"

static void table_events_free(gpointer data)
{
    TableEvents *events = data;
    g_hash_table_unref(events->keys);
    g_free(events->rescan_reason);
    g_free(events);
}

Inbox *inbox_new(Side side, gsize room)
{
    Inbox *inbox = g_new(Inbox, 1);
    *inbox = (Inbox){.side = side,
                     .room = room,
                     .tables = g_hash_table_new_full(NULL, NULL, NULL, table_events_free)};
    return inbox;
}

void inbox_free(Inbox *inbox)
{
    g_hash_table_unref(inbox->tables);
    g_free(inbox->rescan_reason);
    g_free(inbox);
}

Change *inbox_name_key(const TablePair *pair, Side side, const Value *key)
{
    g_autofree Value *cells = g_new(Value, pair->column_count);
    for (guint i = 0; i < pair->column_count; i++)
        cells[i] = i < pair->key_count ? key[i] : VALUE_OF_ABSENT;
    Change *change = g_new(Change, 1);
    *change = (Change){.pair = pair, .kind = side == SOURCE ? CHANGE_INSERT : CHANGE_DELETE};
    change->row[side] = row_new(cells, pair->column_count);
    return change;
}

static TableEvents *events_of(Inbox *inbox, const TablePair *pair)
{
    TableEvents *events = g_hash_table_lookup(inbox->tables, pair);
    if (events)
        return events;
    events = g_new(TableEvents, 1);
    *events = (TableEvents){.pair = pair, .keys = identity_table_new(change_free)};
    g_hash_table_insert(inbox->tables, (gpointer)pair, events);
    return events;
}

static void ask_for_rescan(Inbox *inbox, TableEvents *events, const char *reason)
{
    if (!events->rescan_reason)
        events->rescan_reason = g_strdup(reason);
    g_hash_table_remove_all(events->keys);
    inbox->room += events->bytes;
    events->bytes = 0;
}

static void add_key(Inbox *inbox, TableEvents *events, const Value *cells)
{
    if (!cells || events->rescan_reason)
        return;
    g_autoptr(GString) identity = g_string_new(NULL);
    table_pair_identify(events->pair, inbox->side, cells, identity);
    if (g_hash_table_contains(events->keys, identity))
        return;
    g_autoptr(Change) change = inbox_name_key(events->pair, inbox->side, cells);
    gsize bytes = change_size(change) + identity->allocated_len;
    if (bytes > inbox->room) {
        ask_for_rescan(inbox, events, CANNOT_KEEP_UP);
        return;
    }
    inbox->room -= bytes;
    events->bytes += bytes;
    g_hash_table_insert(events->keys, g_steal_pointer(&identity), g_steal_pointer(&change));
}

/* Under a filter, an insert may add no compared row, and an update may add or remove one. */
static void count_rows(const Inbox *inbox, TableEvents *events, const LogEvent *event)
{
    const TablePair *pair = event->pair;
    gboolean is_filtered =
        pair->where || pair->scope[inbox->side] || pair->side[inbox->side]->subquery;
    events->may_have_resized |= is_filtered || !event->before || !event->after;
    if (!is_filtered)
        events->growth += (event->after != NULL) - (event->before != NULL);
}

void inbox_add(Inbox *inbox, const LogEvent *event)
{
    inbox->may_be_redefined |= event->may_be_redefined || event->kind == LOG_EVENT_CATALOG;
    if (event->kind == LOG_EVENT_CATALOG)
        return;
    if (!event->pair) {
        if (!inbox->rescan_reason)
            inbox->rescan_reason = g_strdup(event->reason);
        return;
    }
    TableEvents *events = events_of(inbox, event->pair);
    if (event->kind == LOG_EVENT_RESCAN) {
        ask_for_rescan(inbox, events, event->reason);
        return;
    }
    count_rows(inbox, events, event);
    add_key(inbox, events, event->before);
    add_key(inbox, events, event->after);
}
