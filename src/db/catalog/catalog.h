/* Reads one side's tables, columns and indexes from the server's catalog. Each query covers many
 * tables, so that a database with thousands of them needs only a few round trips. The other modules
 * of this folder batch their queries through catalog_ask(). */
#pragma once

#include "db/connection.h"

typedef struct Catalog Catalog;

/* Lists the tables of the endpoint's database, without their columns. */
Catalog *catalog_read(Connection *connection, GError **error);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Returns the listed Tables, sorted by label. The catalog owns them. */
const GPtrArray *catalog_tables(const Catalog *catalog);

/* Finds a listed table by its label or by schema.name. An exact match wins; otherwise case is
 * ignored if that is unambiguous. Returns NULL if there is no match. */
Table *catalog_find(const Catalog *catalog, const char *name);

/* Like catalog_find(), but also queries the server for a schema outside the endpoint's database. */
gboolean catalog_seek(Catalog *catalog, Connection *connection, const char *name, Table **table,
                      GError **error);

/* Reads the columns and indexes of these Tables. No table may be listed twice. */
gboolean catalog_describe(Connection *connection, const GPtrArray *tables, GError **error);

/* Lists a Table that stands for a query, in place of any table of that name. The caller gives it
 * its subquery. */
Table *catalog_add_query(Catalog *catalog, const Connection *connection, const char *name);

/* Appends the columns of the table's subquery, with the types that the server gives them. */
gboolean catalog_describe_subquery(Connection *connection, Table *table, GError **error);

/* Runs a template for these Tables in batches, with ${schema} and ${names} as literals. The first
 * cell of each row must be a table's name; `on_row` receives that Table and the remaining cells. */
typedef void (*CatalogRowFunc)(Table *table, const Value *cells, gpointer data);
gboolean catalog_ask(Connection *connection, const char *template, const GPtrArray *tables,
                     CatalogRowFunc on_row, gpointer data, GError **error);

/* Returns a map from each Table that has no transactions to the name of its storage engine. */
GHashTable *catalog_read_storages(Connection *connection, const GPtrArray *tables, GError **error);
