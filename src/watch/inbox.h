/* Collects the events of one change log until the watch takes them. A key that changes many times
 * is kept once. The size is bounded: a table with too many keys is marked for a scan instead. This
 * module does no I/O. */
#pragma once

#include "changelog/event.h"
#include "model/change.h"

#define CANNOT_KEEP_UP "rows change faster than they can be checked one by one"

typedef struct {
    const TablePair *pair;
    GHashTable *keys;    /* an identity -> a Change from inbox_name_key() */
    gsize bytes;         /* of `keys` */
    char *rescan_reason; /* NULL unless the table must be scanned, which makes `keys` needless */

    gboolean may_have_resized; /* the number of compared rows may have changed */
    gint64 growth;             /* by how much, as far as the events tell */
} TableEvents;

typedef struct {
    Side side;
    gsize room;          /* the bytes that further keys may take */
    GHashTable *tables;  /* a TablePair -> its TableEvents */
    char *rescan_reason; /* NULL unless every table must be scanned */
    gboolean may_be_redefined;
} Inbox;

Inbox *inbox_new(Side side, gsize room);
void inbox_free(Inbox *inbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inbox, inbox_free)

void inbox_add(Inbox *inbox, const LogEvent *event);

static inline gboolean inbox_is_empty(const Inbox *inbox)
{
    return !inbox->rescan_reason && g_hash_table_size(inbox->tables) == 0;
}

/* Returns a Change that only names a key, as `side` spells it. Its other cells are absent. */
Change *inbox_name_key(const TablePair *pair, Side side, const Value *key);
