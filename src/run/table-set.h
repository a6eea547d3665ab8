/* The tables that a job works on: which source table goes with which target table, how their
 * definitions differ, and how their columns pair up. These functions read the catalogs and change
 * the schema. They compare no rows. */
#pragma once

#include "db/catalog/catalog.h"
#include "db/pool.h"
#include "run/pattern.h"
#include "run/settings.h"
#include "schema/schema-plan.h"

/* The source tables that go to one target table. If there are several, they are its shards. */
typedef struct {
    char *name;             /* the name that they have after --rename */
    GPtrArray *shards;      /* Shard, in the order of their sources */
    gboolean is_renamed;    /* --rename has sent one of them here */
    gboolean is_by_pattern; /* --table has not named each of them */
} ShardGroup;

typedef struct {
    const Settings *settings;
    GPtrArray *results;      /* a TableResult for each chosen table, indexed by its pair's id */
    GPtrArray *schema_plans; /* a SchemaPlan for each result */
    GPtrArray *groups;       /* a ShardGroup for each result */
    GPtrArray *drifts; /* the Drifts of tables that have no result, such as the target's own */
    gboolean is_whole_database; /* no option or endpoint names a table */
    gboolean has_all_tables;    /* no table was chosen by its name */
    gboolean has_shards;        /* some group has several tables */

    /* These own what the results and the plans point to. */
    Catalog *catalogs[SIDES];
    GPtrArray *other_catalogs;      /* those of the sources after the first */
    Catalog *altered_catalog;       /* the target's, read again after DDL; or NULL */
    GHashTable *definitions[SIDES]; /* a Table -> its TableDefinition */
    GPtrArray *objects[SIDES];      /* each database's SchemaObjects, for --schema */
    GHashTable *sections;           /* a source Table -> its TableSection in the job file */
} TableSet;

/* choose.c */

/* Fills a zeroed set, which must be released even if this fails. A table that cannot be paired gets
 * an error in its result, and does not make this function fail. */
gboolean table_set_choose(TableSet *set, const Settings *settings, ConnectionPair *connections,
                          GError **error);
void table_set_release(TableSet *set);

/* Pairs the source table of result `id` with `target`, in place of any earlier pair. */
gboolean table_set_pair(const TableSet *set, ConnectionPair *connections, guint id,
                        const Table *target, GError **error);

/* shard-groups.c */

gboolean table_set_read_source_catalogs(TableSet *set, Connection *first, GError **error);

/* Like connection_pair_for_each_source(), and the set meanwhile has that source's catalog. */
gboolean table_set_for_each_source(TableSet *set, ConnectionPair *connections, SourceFunc work,
                                   gpointer data, GError **error);

ShardGroup *shard_group_new(const char *name);
void shard_group_free(gpointer data);
void shard_group_add(ShardGroup *group, Table *table, guint source, const Server *server);
gboolean shard_group_has_table(const ShardGroup *group, const Table *table);
gboolean shard_group_has_source(const ShardGroup *group, guint source);

/* Reads the columns of the shards, and fails each table that some source has no part of. */
gboolean table_set_describe_shards(TableSet *set, ConnectionPair *connections, GError **error);

/* Makes each group's first Table describe all its shards, or fails the table if they differ. */
void table_set_merge_shards(const TableSet *set);

/* Gives those Tables their `shards`. Until then, a query on one reads only the first shard. */
void table_set_attach_shards(const TableSet *set);

/* sections.c */

/* Finds the source tables of each section. The catalogs must have been read. */
gboolean table_set_find_sections(TableSet *set, ConnectionPair *connections,
                                 const Patterns *patterns, GError **error);

/* Fails if the table's section names a column that neither of the tables has. */
gboolean table_set_check_section(const TableSet *set, Table *const tables[SIDES], GError **error);

/* Returns the options of the table's section, or else the general ones. */
const PairingOptions *table_set_pairing_options(const TableSet *set, const Table *source);

/* transforms.c */

/* Lists the user's queries in the catalogs, as tables that have been described. */
gboolean table_set_add_queries(TableSet *set, ConnectionPair *connections, GError **error);

/* Returns the items of --table, or NULL if the tables are not chosen by name. Without --table or
 * --include, the queries that are outside a job file's sections choose themselves. */
GPtrArray *table_set_list_named(const TableSet *set);

/* Turns the described tables into the subqueries that the options ask for. The second function is
 * called after the schema has been planned. */
gboolean table_set_transform(const TableSet *set, ConnectionPair *connections, GError **error);
void table_set_set_indexes_aside(const TableSet *set);

/* Applies what needs the finished pair: --target-expr in a repair, and the rules without a key. */
gboolean table_set_transform_pair(const TableSet *set, ConnectionPair *connections, TablePair *pair,
                                  GError **error);

/* schema-plan.c */

/* Finds each table's drift and, with --schema, the alterations that remove it. */
gboolean table_set_plan_schema(TableSet *set, ConnectionPair *connections, GError **error);

/* alter.c. These run or write DDL only with --schema or --schema-only. */

/* For apply: creates tables and columns before the comparison, and constraints after the repair. */
gboolean table_set_alter_before_rows(TableSet *set, Pool *pool, GError **error);
gboolean table_set_alter_after_rows(const TableSet *set, Pool *pool, GError **error);

/* For plan: appends the same statements to `before` and `after`. */
gboolean table_set_write_alterations(const TableSet *set, ConnectionPair *connections,
                                     GString *before, GString *after, GError **error);
