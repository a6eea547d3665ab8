/* What the options of a run require of the method that reads or writes a table.
 *
 * Each feature sets a bit, and each shortcut lists the bits that it supports. So a new feature
 * takes the general path until somebody shows that a shortcut can serve it. */
#pragma once

typedef enum {
    /* Needs of the comparison: see compare/scan.c. */
    NEED_FILTER = 1 << 0,           /* only the rows that pass a condition are compared */
    NEED_SUBQUERY = 1 << 1,         /* a subquery is read in place of the table */
    NEED_SHA256 = 1 << 2,           /* no weaker hash may be used */
    NEED_CHECKPOINT = 1 << 3,       /* the run may stop after any chunk, and a later one resume */
    NEED_KEY_ORDER = 1 << 4,        /* the table is read from its lowest key to its highest */
    NEED_BISECTION_FACTOR = 1 << 5, /* the user has set how many segments a level has */
    NEED_BISECTION_THRESHOLD = 1 << 6, /* the user has set the size at which rows are fetched */
    NEED_DERIVATION = 1 << 7,          /* options change some columns of a stored table */
    NEED_SHARDS = 1 << 8,              /* the source's rows are spread over several tables */

    /* Needs of the repair, which also heeds some of the above: see apply/writer.c. */
    NEED_ROW_LIST = 1 << 16,     /* the report lists every changed row */
    NEED_LIMIT = 1 << 17,        /* only a limited number of differences is repaired */
    NEED_NO_INSERT = 1 << 18,    /* missing rows stay missing */
    NEED_BACKUP = 1 << 19,       /* each table is backed up before it is changed */
    NEED_UNDO = 1 << 20,         /* each commit has an undo script */
    NEED_TWO_WAY = 1 << 21,      /* both sides are written to */
    NEED_JOURNAL = 1 << 22,      /* each commit is recorded in a baseline */
    NEED_SNAPSHOT = 1 << 23,     /* the target is compared in a snapshot */
    NEED_REPLICA = 1 << 24,      /* the target is a replica of the source */
    NEED_SOURCE_LOCK = 1 << 25,  /* the source's rows are locked while the target's are written */
    NEED_SIDE_EFFECTS = 1 << 26, /* triggers or cascades may change rows outside the plan */
    NEED_RECHECK = 1 << 27,      /* only differences that have lasted may be written */
} Needs;
