/* The input is a binary log without its first events, and without checksums. The sample table gets
 * columns that suit the first table map, so that their values are decoded. */
#include "../unit/log-samples.h"
#include "changelog/binlog-decoder.h"
#include "changelog/binlog-value.h"
#include "target.h"

enum {
    HEADER_BYTES = 19,
    TABLE_MAP = 19
};

static Bytes take_event(Bytes *log)
{
    Bytes header = *log;
    bytes_take(&header, 9);
    guint64 size = bytes_take_little(&header, 4);
    return bytes_take(log, size >= HEADER_BYTES && size <= log->size ? size : log->size);
}

static void add_column(LogSample *sample, const BinlogColumn *logged, guint first)
{
    static const char *const columns[][4] = {
        {"int", "integer", ""},
        {"int unsigned", "integer", ""},
        {"decimal", "decimal", ""},
        {"float", "float", ""},
        {"double", "double", ""},
        {"bit", "bits", ""},
        {"date", "date", ""},
        {"time", "time", ""},
        {"datetime", "timestamp", ""},
        {"json", "json", ""},
        {"set('a','it''s','\\\\','')", "text.set", "listed", "utf8mb4"},
        {"text", "text", "", "utf8mb4"},
        {"char", "char", "", "utf16"},
        {"text", "text", "", "gbk"},
        {"binary", "binary", "fixed"},
        {"uuid", "uuid", ""},
        {"inet6", "other", ""},
    };
    for (guint i = 0; i < G_N_ELEMENTS(columns); i++) {
        const char *const *parts = columns[(first + i) % G_N_ELEMENTS(columns)];
        g_autoptr(Column) candidate = column_new("", parts[0], parts[1], parts[2]);
        if (binlog_column_matches(logged, candidate)) {
            Column *column = log_sample_add_column(sample, parts[0], parts[1], parts[2]);
            column->charset = g_strdup(parts[3]);
            column->length = 8;
            return;
        }
    }
    g_assert_not_reached();
}

static BinlogTableMap *find_first_map(Bytes log)
{
    while (log.size >= HEADER_BYTES) {
        Bytes event = take_event(&log);
        if (bytes_take(&event, HEADER_BYTES).data[4] == TABLE_MAP)
            return binlog_table_map_parse(event);
    }
    return NULL;
}

void fuzz_one(const char *input, gsize length)
{
    Bytes log = {(const guint8 *)input, length, FALSE};
    g_auto(LogSample) sample;
    log_sample_init(&sample);
    g_autoptr(BinlogTableMap) map = find_first_map(log);
    g_autoptr(BinlogTables) tables = binlog_tables_new(SOURCE, TRUE);
    BinlogTable *table = binlog_tables_add(tables, "s", "t");
    g_ptr_array_add(table->pairs, sample.pair);
    g_array_append_vals(table->cascades, &(BinlogCascade){table, g_strdup("c0"), TRUE, TRUE}, 1);
    for (guint i = 0; map && map->columns && i < map->columns->len; i++)
        add_column(&sample, &g_array_index(map->columns, BinlogColumn, i), i + (guint)length);
    if (sample.pair->column_count == 0)
        add_column(&sample, &(BinlogColumn){.type = BINLOG_LONG}, 0);
    for (guint i = 0; i < sample.pair->column_count; i++)
        g_hash_table_insert(table->positions, g_strdup(sample.pair->columns[i].side[SOURCE]->name),
                            GUINT_TO_POINTER(i + 1));

    g_autoptr(BinlogDecoder) decoder = binlog_decoder_new((BinlogPosition){1, 4});
    while (log.size > 0) {
        LogSink sink = log_sample_open_sink(&sample);
        binlog_decoder_decode(decoder, tables, take_event(&log), &sink);
        binlog_decoder_release_xa(decoder, tables, 1, &sink);
        g_assert_true(log_sink_finish(&sink, NULL));
    }
}
