/* The least and the greatest value, on each side, of a key that is one integer. The chunker and the
 * warehouse scan cut that extent into ranges. */
#pragma once

#include "db/connection.h"
#include "model/pair.h"

typedef struct {
    gboolean has_keys[SIDES];
    gboolean too_large[SIDES]; /* a key does not fit in 64 bits */
    gint64 least[SIDES], greatest[SIDES];
    gboolean is_interleaved; /* the ranges of keys of the source's shards overlap widely */
} Extent;

/* Queries one side. The two sides may be queried at the same time. */
gboolean extent_read(Extent *extent, Subject key, Connection *connection, GError **error);

/* Takes a side's least and greatest key from the result of another query. */
void extent_note(Extent *extent, Side side, const Value ends[2]);

static inline gboolean extent_fits_64_bits(const Extent *extent)
{
    return !extent->too_large[SOURCE] && !extent->too_large[TARGET];
}

/* Makes the extent cover another one too. */
void extent_widen(Extent *extent, const Extent *other);

/* Narrows a range of keys to the extent of both sides together. Returns FALSE if nothing is
 * left. */
gboolean extent_narrow(const Extent *extent, gint64 *first, gint64 *last);

/* Whether the key begins with a column that is an integer on both sides, and is never NULL. */
gboolean extent_suits_key(const TablePair *pair);
