/* What the tests and fuzz targets of the change logs share: a pair, and its events as text. */
#pragma once

#include "changelog/sink.h"

/* The table "t" of the schema "s", on both sides. Its first column is the key. */
typedef struct {
    Table *table;
    TablePair *pair;
    GString *events; /* such as "(1,?)>(2,NULL) rescan" */
} LogSample;

void log_sample_init(LogSample *sample);
void log_sample_release(LogSample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LogSample, log_sample_release)

/* The columns are named c0, c1 and so on. */
Column *log_sample_add_column(LogSample *sample, const char *type, const char *variant,
                              const char *words);

/* Returns a sink that checks each event against the promises of event.h, and records it. */
LogSink log_sample_open_sink(LogSample *sample);
