/* The events of a binary log, written here as hex digits. */
#include "changelog/binlog-decoder.h"
#include "changelog/binlog-statement.h"
#include "changelog/binlog-value.h"
#include "log-samples.h"
#include "util/text.h"

#include <string.h>
#include <zlib.h>

static GString *from_hex(const char *hex)
{
    GString *bytes = g_string_new(hex);
    g_string_replace(bytes, " ", "", 0);
    return g_string_truncate(bytes, text_decode_hex(bytes->str, bytes->str, bytes->len));
}

static Bytes bytes_of(const GString *text)
{
    return (Bytes){(const guint8 *)text->str, text->len, FALSE};
}

static void test_values(void)
{
    static const struct {
        BinlogColumn logged;
        const char *type, *variant, *charset, *hex, *expected;
    } cases[] = {
        {{.type = BINLOG_INT24}, "mediumint", "integer", NULL, "fbffff", "-5"},
        {{.type = BINLOG_INT24}, "mediumint unsigned", "integer", NULL, "fbffff", "16777211"},
        {{.type = BINLOG_LONGLONG},
         "bigint",
         "integer",
         NULL,
         "0000000000000080",
         "-9223372036854775808"},
        {{BINLOG_DECIMAL, .precision = 14, .scale = 4},
         "decimal",
         "decimal",
         NULL,
         "7ef204c72dfb2d",
         "-1234567890.1234"},
        {{BINLOG_DECIMAL, .precision = 3, .scale = 3}, "decimal", "decimal", NULL, "800c", "0.012"},
        {{BINLOG_DECIMAL, .precision = 2}, "decimal", "decimal", NULL, "ff", NULL},
        {{.type = BINLOG_DOUBLE}, "double", "double", NULL, "000000000000f87f", NULL},
        {{.type = BINLOG_DOUBLE}, "double", "double", NULL, "0000000000000840", "3"},
        {{.type = BINLOG_DOUBLE}, "double", "double", NULL, "00003426f56b0cc3", "-1e15"},
        {{BINLOG_TIME, .scale = 1}, "time", "time", NULL, "7ffffff6", "-00:00:00.1"},
        {{.type = BINLOG_TIMESTAMP},
         "timestamp",
         "timestamp",
         NULL,
         "00000000",
         "0000-00-00 00:00:00"},
        {{.type = BINLOG_TIMESTAMP},
         "timestamp",
         "timestamp",
         NULL,
         "7fffffff",
         "2038-01-19 03:14:07"},
        {{BINLOG_BIT, .precision = 9}, "bit", "bits", NULL, "0105", "100000101"},
        {{.type = BINLOG_ENUM}, "enum('a,','it''s\\\\')", "text.enum", "utf8mb4", "02", "it's\\"},
        {{.type = BINLOG_ENUM}, "enum('a')", "text.enum", "utf8mb4", "02", NULL},
        {{.type = BINLOG_ENUM}, "enum('?')", "text.enum", "utf8mb4", "01", NULL},
        {{.type = BINLOG_SET}, "set('a','b','c')", "text.set", "utf8mb4", "05", "a,c"},
        {{.type = BINLOG_STRING}, "char(2)", "char", "utf16", "00e90020", "é"},
        {{.type = BINLOG_VARCHAR}, "varchar(2)", "text", "gbk", "61", "a"},
        {{.type = BINLOG_VARCHAR}, "varchar(2)", "text", "gbk", "b0a1", NULL},
        {{.type = BINLOG_STRING},
         "uuid",
         "uuid",
         NULL,
         "12",
         "12000000-0000-0000-0000-000000000000"},
        {{.type = BINLOG_STRING}, "inet6", "other", NULL, "20010db8", "2001:db8::"},
    };
    g_autoptr(GStringChunk) texts = g_string_chunk_new(64);
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Column) column = column_new("c", cases[i].type, cases[i].variant, "");
        g_autoptr(GString) bytes = from_hex(cases[i].hex);
        column->charset = g_strdup(cases[i].charset);
        Value value = binlog_value_decode(
            &cases[i].logged, &(BinlogCell){BINLOG_CELL_SET, bytes_of(bytes)}, column, NULL, texts);
        g_assert_cmpstr(value.type == VALUE_ABSENT ? NULL : value.data, ==, cases[i].expected);
    }
}

static void test_statements(void)
{
    static const struct {
        const char *statement;
        StatementEffect effect;
    } cases[] = {
        {"# Dummy event", STATEMENT_HARMLESS},
        {"rollback to `a`", STATEMENT_HARMLESS},
        {"/* COMMIT */ update t set a = 1", STATEMENT_WRITE},
        {"/*!40000 ALTER TABLE t DISABLE KEYS */", STATEMENT_DDL},
        {"CREATE TABLE u AS SELECT f()", STATEMENT_UNKNOWN},
        {"drop\nschema s", STATEMENT_DATABASE},
        {"SET STATEMENT a = 1 FOR DELETE FROM t", STATEMENT_UNKNOWN},
        {"COMMITTED", STATEMENT_UNKNOWN},
    };
    const char *rest = NULL;
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpint(binlog_statement_classify(cases[i].statement, &rest), ==, cases[i].effect);
    g_assert_true(binlog_statement_mentions("ALTER TABLE s.`T` FORCE", "t"));
    g_assert_false(binlog_statement_mentions("ALTER TABLE t2 FORCE", "t"));
}

/* Streams of events, for s.t (c0 INT, c1 INT), into which s.p (id INT) cascades */

typedef struct {
    LogSample sample;
    BinlogTables *tables;
    BinlogDecoder *decoder;
    gboolean has_checksums;
} Stream;

#define MAP_OF_T "010000000000 0000 017300 017400 02 0303 00 00"
#define MAP_OF_P "010000000000 0000 017300 017000 01 03 00 00"
#define ROWS "010000000000 0100 "

static void stream_open(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    log_sample_init(&stream->sample);
    stream->tables = binlog_tables_new(SOURCE, FALSE);
    stream->decoder = binlog_decoder_new((BinlogPosition){1, 4});
    BinlogTable *table = binlog_tables_add(stream->tables, "s", "t");
    BinlogTable *parent = binlog_tables_add(stream->tables, "s", "p");
    for (guint i = 1; i <= 2; i++)
        g_hash_table_insert(
            table->positions,
            g_strdup(log_sample_add_column(&stream->sample, "int", "integer", "")->name),
            GUINT_TO_POINTER(i));
    g_ptr_array_add(table->pairs, stream->sample.pair);
    g_hash_table_insert(parent->positions, g_strdup("id"), GUINT_TO_POINTER(1));
    g_array_append_vals(parent->cascades, &(BinlogCascade){table, g_strdup("id"), FALSE, TRUE}, 1);
}

static void stream_close(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    binlog_decoder_free(stream->decoder);
    binlog_tables_free(stream->tables);
    log_sample_release(&stream->sample);
}

static void append_number(GString *out, guint64 number)
{
    guint32 little = GUINT32_TO_LE((guint32)number);
    g_string_append_len(out, (const char *)&little, sizeof little);
}

static void expect_body(Stream *stream, guint8 type, const GString *body, const char *expected)
{
    gsize size = 19 + body->len + (stream->has_checksums ? 4 : 0);
    g_autoptr(GString) event = g_string_append_c(from_hex("00000000"), (char)type);
    append_number(event, 1);
    append_number(event, size);
    append_number(event, binlog_decoder_get_position(stream->decoder).offset + size);
    g_string_append_len(g_string_append_len(event, "\0\0", 2), body->str, (gssize)body->len);
    if (stream->has_checksums)
        append_number(event, crc32_z(0, (const guint8 *)event->str, event->len));
    LogSink sink = log_sample_open_sink(&stream->sample);
    binlog_decoder_decode(stream->decoder, stream->tables, bytes_of(event), &sink);
    binlog_decoder_release_xa(stream->decoder, stream->tables, G_MAXUINT, &sink);
    g_assert_true(log_sink_finish(&sink, NULL));
    g_assert_cmpstr(stream->sample.events->str, ==, expected);
}

static void expect(Stream *stream, guint8 type, const char *hex, const char *expected)
{
    g_autoptr(GString) body = from_hex(hex);
    expect_body(stream, type, body, expected);
}

static void expect_rows(Stream *stream, const char *map, guint8 type, const char *hex,
                        const char *expected)
{
    expect(stream, 19, map, "");
    expect(stream, type, hex, expected);
}

static void expect_statement(Stream *stream, const char *statement, const char *expected)
{
    g_autoptr(GString) body = from_hex("0000000000000000 01 0000 0000 7300");
    expect_body(stream, 2, g_string_append(body, statement), expected);
}

static void test_rows(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    expect_rows(stream, MAP_OF_T, 23, ROWS "02 03 02 01000000 00 02000000 ffffffff",
                ">(1,NULL) >(2,-1)");
    expect_rows(stream, MAP_OF_T, 31, ROWS "0200 02 01 02 00 01000000 00 07000000", "(1,?)>(1,7)");
    expect_rows(stream, MAP_OF_T, 25, ROWS "02 02 00 01000000", "rescan");
    expect_rows(stream, MAP_OF_T, 23, ROWS "02 00", "rescan");
    expect_rows(stream, MAP_OF_T, 23, ROWS "02 03 00 01000000", "redefine");
    expect_rows(stream, "010000000000 0000 017300 017400 02 030a 00 00", 23,
                ROWS "02 01 00 01000000", "redefine");
    expect_rows(stream, "010000000000 0000 017300 017400 02 0363 00 00", 23,
                ROWS "02 01 00 01000000", "rescan");
    expect(stream, 23, ROWS "02 01 00 01000000", "redefine-all");
    expect(stream, 99, "", "redefine-all");
    expect(stream, 26, "0100", "redefine-all");
}

static void test_cascades(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    expect_rows(stream, MAP_OF_P, 24, ROWS "01 01 01 00 01000000 00 01000000", "");
    expect_rows(stream, MAP_OF_P, 24, ROWS "01 01 01 00 01000000 00 02000000", "rescan");
    expect_rows(stream, MAP_OF_P, 25, ROWS "01 01 00 01000000", "");
    expect_statement(stream, "ALTER TABLE p FORCE", "redefine catalog");
    expect_statement(stream, "TRUNCATE p", "");
    expect_statement(stream, "TRUNCATE t", "rescan");
    expect_statement(stream, "DELETE FROM elsewhere", "rescan-all");
}

static void test_xa(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    for (guint i = 0; i < 2; i++) {
        expect_statement(stream, "XA START X'61',X'',1", "");
        expect_rows(stream, MAP_OF_T, 23, ROWS "02 01 00 01000000", "");
        expect_statement(stream, "XA END X'61',X'',1", "");
        expect(stream, 38, "00", "");
        expect_statement(stream, i ? "XA ROLLBACK X'61',X'',1" : "XA COMMIT X'61',X'',1",
                         i ? "" : ">(1,?)");
    }
    expect_statement(stream, "XA COMMIT X'61',X'',1", "rescan-all");
}

static void test_checksums_and_positions(Stream *stream, G_GNUC_UNUSED gconstpointer data)
{
    expect(stream, 15, "0400 01 00000000", "");
    expect(stream, 16, "0000000000000000 00000000", "redefine-all");
    stream->has_checksums = TRUE;
    expect(stream, 4, "f0ffffff00000000 622e3037", "");
    expect(stream, 16, "0000000000000000", "");
    expect(stream, 27, "622e3036", "");
    BinlogPosition position = binlog_decoder_get_position(stream->decoder);
    g_assert_cmpuint(position.file, ==, 7);
    g_assert_cmpuint(position.offset, ==, G_GUINT64_CONSTANT(0xfffffff0) + 31);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/binlog/values", test_values);
    g_test_add_func("/binlog/statements", test_statements);
    g_test_add("/binlog/rows", Stream, NULL, stream_open, test_rows, stream_close);
    g_test_add("/binlog/cascades", Stream, NULL, stream_open, test_cascades, stream_close);
    g_test_add("/binlog/xa", Stream, NULL, stream_open, test_xa, stream_close);
    g_test_add("/binlog/checksums", Stream, NULL, stream_open, test_checksums_and_positions,
               stream_close);
    return g_test_run();
}
