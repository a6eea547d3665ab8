#include "transform/suggest-rules.h"

#include "types/zone.h"
#include "util/text.h"

#include <stdlib.h>

enum {
    HOUR = 3600,
    OFFSET_STEP = 900, /* every zone's offset is a multiple of this */
    LARGEST_OFFSET = 15 * HOUR,
    OFFSETS = 2 * LARGEST_OFFSET / OFFSET_STEP + 1,
    NAMED_COLUMNS = 3
};

/* How the values of one column differ. */
typedef struct {
    guint differing, agreeing; /* those that agree are not counted if they are NULL */
    guint zero_dates, empty;
    guint by_offset[OFFSETS]; /* from the lowest offset of the source's time to the highest */
} ColumnCounts;

static gboolean read_time(const Value *value, DateTime *datetime, gint64 *time)
{
    return value->type == VALUE_TEXT &&
           datetime_read_timestamp(datetime, value->data, value->length) &&
           zone_count_seconds(datetime, time);
}

static void count_offset(ColumnCounts *counts, const Value *source, const Value *target)
{
    DateTime datetimes[SIDES];
    gint64 times[SIDES];
    if (!read_time(source, &datetimes[SOURCE], &times[SOURCE]) ||
        !read_time(target, &datetimes[TARGET], &times[TARGET]))
        return;
    gint64 offset = times[SOURCE] - times[TARGET];
    if (offset != 0 && offset % OFFSET_STEP == 0 && ABS(offset) <= LARGEST_OFFSET)
        counts->by_offset[(offset + LARGEST_OFFSET) / OFFSET_STEP]++;
}

static gboolean is_equal_with(ColumnPair column, Looseness looseness, const Value *source,
                              const Value *target)
{
    looseness.time_digits = -1;
    column.looseness = &looseness;
    return column_pair_equal(&column, source, target);
}

static ColumnCounts count_differences(const ColumnPair *column, guint position,
                                      const GPtrArray *updates)
{
    ColumnCounts counts = {0};
    for (guint i = 0; i < updates->len; i++) {
        const Change *change = updates->pdata[i];
        const Value *source = &change->row[SOURCE]->cells[position];
        const Value *target = &change->row[TARGET]->cells[position];
        if (source->type == VALUE_ABSENT || target->type == VALUE_ABSENT)
            continue;
        if (column_pair_equal(column, source, target)) {
            counts.agreeing += value_is_set(source) ? 1 : 0;
            continue;
        }
        counts.differing++;
        if (is_equal_with(*column, (Looseness){.zero_dates_as_null = TRUE}, source, target))
            counts.zero_dates++;
        if (is_equal_with(*column, (Looseness){.empty_as_null = TRUE}, source, target))
            counts.empty++;
        count_offset(&counts, source, target);
    }
    return counts;
}

/* Returns what most of the times differ by, or NULL. A second offset, an hour from the commonest,
 * counts too, because it is what summer time looks like. */
static char *describe_offset(const ColumnCounts *counts, double share)
{
    const int hour = HOUR / OFFSET_STEP;
    int best = 0;
    for (int i = 1; i < OFFSETS; i++)
        best = counts->by_offset[i] > counts->by_offset[best] ? i : best;
    guint below = best >= hour ? counts->by_offset[best - hour] : 0;
    guint above = best + hour < OFFSETS ? counts->by_offset[best + hour] : 0;
    guint explained = counts->by_offset[best] + MAX(below, above);
    /* A quarter of the rows is enough, since the others may be NULL, or in a winter without offset.
     */
    if (2 * explained <= counts->differing + counts->agreeing || share < 0.25)
        return NULL;
    int offset = best * OFFSET_STEP - LARGEST_OFFSET;
    g_autofree char *text = g_strdup_printf("%c%02d:%02d", offset < 0 ? '-' : '+',
                                            abs(offset) / HOUR, abs(offset) % HOUR / 60);
    return g_strdup_printf("the source's times are off by %s%s: try --source-timezone or "
                           "--target-timezone, with the zone of the side that has local times",
                           text, below || above ? ", or by an hour more or less" : "");
}

static char *describe_counts(const ColumnCounts *counts, double share)
{
    if (2 * counts->zero_dates > counts->differing)
        return g_strdup("zero dates stand for NULL: try --zero-dates null");
    if (2 * counts->empty > counts->differing)
        return g_strdup("empty strings stand for NULL: try --empty-as-null");
    return describe_offset(counts, share);
}

static char *write_sentence(const char *advice, const GPtrArray *names)
{
    GString *sentence = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, NAMED_COLUMNS); i++)
        g_string_append_printf(text_separate(sentence, ", "), "\"%s\"", (char *)names->pdata[i]);
    if (names->len > NAMED_COLUMNS)
        g_string_append_printf(sentence, " and %u more", names->len - NAMED_COLUMNS);
    g_string_append_printf(g_string_prepend(sentence, "in "), ", %s", advice);
    return g_string_free(sentence, FALSE);
}

GPtrArray *suggest_rules(const TablePair *pair, const GPtrArray *updates, double share)
{
    g_autoptr(GPtrArray) all_advice = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    for (guint i = pair->key_count; i < pair->column_count; i++) {
        const ColumnPair *column = &pair->columns[i];
        if (!column_pair_is_checked(column))
            continue;
        ColumnCounts counts = count_differences(column, i, updates);
        g_autofree char *advice = describe_counts(&counts, share);
        guint found = all_advice->len;
        if (!advice)
            continue;
        if (!g_ptr_array_find_with_equal_func(all_advice, advice, g_str_equal, &found)) {
            g_ptr_array_add(all_advice, g_steal_pointer(&advice));
            g_ptr_array_add(names, g_ptr_array_new());
        }
        g_ptr_array_add(names->pdata[found], column->side[SOURCE]->name);
    }
    GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < all_advice->len; i++)
        g_ptr_array_add(sentences, write_sentence(all_advice->pdata[i], names->pdata[i]));
    return sentences;
}
