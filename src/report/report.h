/* The results of a run, for people or for programs. */
#pragma once

#include "model/outcome.h"

#include <stdio.h>

/* Each function appends whole lines. A table's changes come before its summary. */
typedef struct {
    void (*change)(const Change *change, GString *out);
    void (*table)(const Outcome *outcome, GString *out);
} ReportFormat;

extern const ReportFormat report_text, report_jsonl;

/* Whether the column at `position` belongs in a change's report, beside its key. */
gboolean report_shows_column(const Change *change, guint position);

/* Whether a change's report shows this side's values. */
gboolean report_shows_side(const Change *change, Side side);

/* Writes the text out, and empties it. */
gboolean report_flush(GString *text, FILE *stream, GError **error);
