/* Reads dates and times as people and spreadsheets write them: 25/12/2026, 3 Apr 2026, 9:05 PM. */
#pragma once

#include "csv/format.h"
#include "types/datetime.h"

/* What a date shows about the way in which the file writes dates. */
typedef struct {
    DateOrder order;       /* set if only a day above 12 has told it from the month */
    gboolean is_ambiguous; /* as 03/04/2026 and 25/12/26 are without date-format= */
    gboolean has_zone;
} DateSpelling;

/* Reads a date, with or without a time of day. A time with a zone is converted to UTC. */
gboolean csv_timestamp_read(const char *text, gsize length, const CsvFormat *format,
                            DateTime *datetime, DateSpelling *spelling);

gboolean csv_time_read(const char *text, DateTime *datetime);
