/* A grid says how rows fall into numbered segments, and a focus picks some of those. */
#pragma once

#include <glib.h>

enum {
    GRID_MOST_SEGMENTS = 1 << 16, /* in one level */
    GRID_LARGEST_MODULUS = 1 << 30,
};

typedef struct {
    gboolean by_range; /* key / size, toward zero; or else spread % size */
    gint64 size;
    gboolean is_wide;    /* ranges of so many rows that each is worth a scan of its own */
    gboolean by_runs;    /* and their digest is one hash of all their rows, in order */
    gboolean by_storage; /* rows are hashed as they are stored, and that hash is the spread */
} Grid;

/* These make about `count` segments: of `span` consecutive keys, or buckets, which are exactly so
 * many if `is_exact`. */
Grid grid_of_ranges(guint64 span, guint64 count);
Grid grid_of_buckets(guint64 count, gboolean is_exact);

/* The least and the greatest key of a range. */
gint64 grid_first_key(const Grid *grid, gint64 segment);
gint64 grid_last_key(const Grid *grid, gint64 segment);

typedef struct {
    Grid grid;
    GArray *segments; /* gint64, ascending; NULL for the whole region */
} Focus;

void focus_release(Focus *focus);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Focus, focus_release)
