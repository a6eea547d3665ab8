/* The messages of PostgreSQL's test_decoding. */
#include "changelog/test-decoding.h"
#include "log-samples.h"

#include <string.h>

static void check(const char *charset, gboolean logs_old_key, const char *message,
                  const char *expected)
{
    g_auto(LogSample) sample;
    log_sample_init(&sample);
    log_sample_add_column(&sample, "character(5)", "char", "nullable");
    log_sample_add_column(&sample, "bytea", "binary", "");
    log_sample_add_column(&sample, "boolean", "boolean", "");
    g_autoptr(TestDecoder) decoder = test_decoder_new(SOURCE, charset);
    test_decoder_add_relation(decoder, "s", "t", (DecodedRelation){sample.pair, logs_old_key});
    test_decoder_add_relation(decoder, "a.b", "t: \"1", (DecodedRelation){sample.pair, TRUE});
    LogSink sink = log_sample_open_sink(&sample);
    test_decoder_decode(decoder, message, strlen(message), &sink);
    g_assert_true(log_sink_finish(&sink, NULL));
    g_assert_cmpstr(sample.events->str, ==, expected);
}

static void test_messages(void)
{
    static const char *const cases[][2] = {
        {"BEGIN 7", ""},
        {"message: transactional: 1 prefix: p, sz: 1 content:table s.t: TRUNCATE:", ""},
        {"table s.other: INSERT: c0[text]:'a'", ""},
        {"table s.t: INSERT: c0[character]:'a b  ' c1[bytea]:'\\x00ff' c2[boolean]:true",
         ">('a b',\\x00ff,'true')"},
        {"table s.t: INSERT: \"x\"\" c0[\"[\"a]:b\"[]]:' c0[text]:''no''' c0[text]:'null' c2[d]:'f'",
         ">('null',?,'false')"},
        {"table \"a.b\".\"t: \"\"1\": DELETE: c0[text]:'a'", "('a',?,?)>"},
        {"table s.t: UPDATE: c0[text]:'a' c1[bytea]:unchanged-toast-datum c2[boolean]:null",
         "('a',?,?)>('a',?,NULL)"},
        {"table s.t: UPDATE: old-key: c0[text]:'a' new-tuple: c0[text]:'b'", "('a',?,?)>('b',?,?)"},
        {"table s.t: UPDATE: old-key: c0[text]:'a' new-tuple: c0[text]:unchanged-toast-datum",
         "('a',?,?)>('a',?,?)"},
        {"table s.t: DELETE: c2[boolean]:true", "(NULL,?,'true')>"},
        {"table s.t: UPDATE: c0[text]:unchanged-toast-datum", "rescan"},
        {"table s.t: DELETE: (no-tuple-data)", "rescan"},
        {"table s.other, s.t: TRUNCATE: restart_seqs", "rescan"},
        {"table s.t: INSERT: c0[text]:'unclosed", "redefine-all"},
        {"table s.t: MERGE: c0[text]:'a'", "redefine-all"},
        {"something new", "redefine-all"},
    };
    for (guint i = 0; i < G_N_ELEMENTS(cases); i++)
        check(NULL, TRUE, cases[i][0], cases[i][1]);
}

static void test_key_outside_the_replica_identity(void)
{
    check(NULL, FALSE, "table s.t: INSERT: c0[text]:'a'", ">('a',?,?)");
    check(NULL, FALSE, "table s.t: UPDATE: c0[text]:'a'", "rescan");
}

static void test_encodings(void)
{
    check("LATIN1", TRUE, "table s.t: INSERT: c0[text]:'\xe9'", ">('é',?,?)");
    check("", TRUE, "table s.t: INSERT: c0[text]:'\xa4\xa2'", "rescan");
    check("", TRUE, "table s.\"\xa4\xa2\": INSERT: c0[text]:'a'", "redefine-all");
}

static void test_visibility(void)
{
    g_assert_true(test_decoding_is_visible(9, "10:20:10,15"));
    g_assert_true(test_decoding_is_visible(19, "10:20:"));
    g_assert_false(test_decoding_is_visible(15, "10:20:10,15"));
    g_assert_false(test_decoding_is_visible(20, "10:20:10,15"));
    g_assert_true(test_decoding_is_visible(G_MAXUINT32, "4294967290:4294967301:4294967299"));
    g_assert_false(test_decoding_is_visible(3, "4294967290:4294967301:4294967299"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/decoding/messages", test_messages);
    g_test_add_func("/decoding/replica-identity", test_key_outside_the_replica_identity);
    g_test_add_func("/decoding/encodings", test_encodings);
    g_test_add_func("/decoding/visibility", test_visibility);
    return g_test_run();
}
