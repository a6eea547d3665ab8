/* Tells what a statement in a binary log may have done, without parsing all of SQL. */
#pragma once

#include <glib.h>

typedef enum {
    STATEMENT_HARMLESS, /* it changes no row and no table */
    STATEMENT_TRUNCATE, /* it empties a table that it names */
    STATEMENT_DDL,      /* it changes only what it names */
    STATEMENT_DATABASE, /* it may drop all the tables of a database that it names */
    STATEMENT_WRITE,    /* through triggers, views and functions, it may change any row */
    STATEMENT_UNKNOWN,  /* it may change anything */
    STATEMENT_XA_START,
    STATEMENT_XA_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
} StatementEffect;

/* `*rest` gets the text after the first two words, which for XA is the transaction's id. */
StatementEffect binlog_statement_classify(const char *statement, const char **rest);

/* Returns FALSE only if the statement certainly does not contain the name. */
gboolean binlog_statement_mentions(const char *statement, const char *name);
