/* The input is a message of test_decoding. A change to the sample table must lead to an event. */
#include "../unit/log-samples.h"
#include "changelog/test-decoding.h"
#include "target.h"

void fuzz_one(const char *input, gsize length)
{
    static const char *const variants[] = {"integer", "text", "char", "binary", "boolean", "bits"};
    static const char *const charsets[] = {NULL, "", "CP1252"};
    g_auto(LogSample) sample;
    log_sample_init(&sample);
    for (guint i = 0; i < G_N_ELEMENTS(variants); i++)
        log_sample_add_column(&sample, variants[i], variants[i], "nullable");
    for (guint i = 0; i < G_N_ELEMENTS(charsets); i++) {
        g_autoptr(TestDecoder) decoder = test_decoder_new(SOURCE, charsets[i]);
        test_decoder_add_relation(decoder, "s", "t", (DecodedRelation){sample.pair, TRUE});
        LogSink sink = log_sample_open_sink(&sample);
        test_decoder_decode(decoder, input, length, &sink);
        g_assert_true(log_sink_finish(&sink, NULL));
        g_assert_true(sample.events->len > 0 || !g_str_has_prefix(input, "table s.t:"));
    }
    guint32 xid = 0;
    test_decoding_parse_begin(input, length, &xid);
    test_decoding_is_visible(xid, input);
}
