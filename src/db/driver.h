/* The interface that each client library or wire protocol in db/drivers/ implements. A driver only
 * carries SQL and rows; everything else about an engine is in its dialect. */
#pragma once

#include "db/endpoint.h"
#include "types/value.h"
#include "util/error.h"

/* Receives one row. It may change the cells but not keep them. Returning FALSE fails the query. */
typedef gboolean (*RowFunc)(Value *cells, guint count, gpointer data, GError **error);

/* A RowFunc that appends a new Row to the GPtrArray `rows`. */
gboolean driver_keep_row(Value *cells, guint count, gpointer rows, GError **error);

/* A column of a result. The dialect's "result-column" knows what the driver means by the type. */
typedef struct {
    char *name, *type;
    gint64 size; /* -1 if the type has none, as for `scale` */
    int scale;
} ReportedColumn;

/* Returns an array for ReportedColumns, and appends one that has no type yet. */
GPtrArray *driver_new_columns(void);
ReportedColumn *driver_add_column(GPtrArray *columns, const char *name);

typedef struct {
    const char *sql;
    gboolean several; /* `sql` may be several statements; MySQL needs a writable session */
    RowFunc on_row;   /* may be NULL */
    gpointer data;
    gboolean fits_in_memory; /* the driver may buffer all rows, if that is faster */
    const GString *lines;    /* input for the "load" template, or packed rows for "load-bound" */
    GArray *affected;        /* if not NULL, gets a guint64 row count per successful statement */
    GPtrArray *names;        /* if not NULL, gets the column names, for "replica-status" */
    GPtrArray *columns; /* if not NULL, a driver that can tell sets it to the ReportedColumns */
} Request;

struct Driver {
    /* Connects and returns the session. Unless it is `writable`, the session may be read-only. An
     * error's message gives only the cause, and never contains the password. */
    gpointer (*open)(const Endpoint *endpoint, gboolean writable, GError **error);

    /* Adds to `paths`, as new strings, the files of settings, passwords and keys that `open` may
     * read. They need not exist. This slot may be NULL. */
    void (*list_files)(const Endpoint *endpoint, GPtrArray *paths);

    /* Returns the name of the server's dialect. */
    const char *(*dialect)(gpointer session);

    /* Returns the address of the database that was actually reached, after option files and
     * environment variables were applied, without the account. If this slot is NULL, the endpoint's
     * label is used. */
    char *(*locate)(gpointer session);

    /* Returns the id of the server process, as announced at login. This slot may be NULL. */
    char *(*process)(gpointer session);

    /* Streams the rows to `on_row`, and returns TRUE only after the server has said that they are
     * complete. Statements after a failed one are not run. Text is UTF-8, and binary values are
     * plain bytes. An engine with typed columns may deliver every value as VALUE_TEXT. The error is
     * ERROR_CONNECTION if and only if the session has become unusable. */
    gboolean (*run)(gpointer session, const Request *request, GError **error);

    /* Asks the server to stop the request that another thread is running. It may do nothing. */
    void (*cancel)(gpointer session, const Endpoint *endpoint);

    /* Returns the session's socket. A driver with this slot gets a watchdog, and must have `ping`
     * too. */
    int (*socket)(gpointer session);

    /* Shows the server that an idle session's client is alive, and changes nothing. */
    gboolean (*ping)(gpointer session);

    /* Disconnects, which rolls back an open transaction. */
    void (*close)(gpointer session);

    /* The driver splits a request of `several` statements at each semicolon that ends a line. A
     * quoted name may contain one, so statements with names should be sent singly, which is no
     * slower. */
    gboolean splits_requests;
};

extern const Driver csv_driver;
extern const Driver postgresql_driver, mysql_driver, sqlite_driver, odbc_driver, trino_driver,
    duckdb_driver;

/* Finds a driver by its name in configure's options. If this build lacks it, returns a stub whose
 * `open` fails with an explanation. */
const Driver *driver_find(const char *name);

/* Returns the names of this build's drivers, separated by spaces. */
char *driver_list(void);

ErrorCode driver_classify_sqlstate(const char *state);
