#include "preflight/safety-checks.h"

#include "db/catalog/catalog.h"
#include "db/shards.h"
#include "model/progress.h"
#include "order/probe/probe.h"
#include "preflight/marks.h"
#include "preflight/privileges.h"
#include "preflight/referring-indexes.h"
#include "preflight/refusal.h"
#include "preflight/uncompared.h"
#include "preflight/warehouse.h"
#include "script/backup.h"
#include "script/replica-triggers.h"
#include "script/schema-check.h"
#include "script/triggers.h"
#include "script/undo.h"
#include "sql/clause.h"
#include "util/text.h"

enum {
    DELETES_ALWAYS_ALLOWED = 1000,
    TWO_WAY_DELETES_ALWAYS_ALLOWED = 10
};

/* The table that is being checked. */
typedef struct {
    const Repair *repair;
    ConnectionPair *connections;
    TableResult *result;
    const TableRound *round;
    const Plan *plan;
    const char *label; /* of the target table */
    const TableFacts *facts;
    Kinds kinds; /* the kinds of step that the plan has for it */
} TableCheck;

static gboolean is_for_replica(const Repair *repair)
{
    return dialect_get(repair->servers[TARGET].dialect, "is-replica") != NULL;
}

static void check_storage(const TableCheck *check)
{
    const char *storage = check->facts->storage_without_rollback;
    const TablePair *pair = check->result->pair;
    GError *refusal = NULL;
    if (!storage || check->result->apply.is_created)
        return;
    gboolean can_lock = dialect_get(check->repair->servers[TARGET].dialect, "lock-table") &&
                        !(check->repair->options.needs & (NEED_UNDO | NEED_JOURNAL | NEED_REPLICA));
    gboolean replaces_rows = plan_replaces_rows(check->plan, pair);
    gboolean has_cycle = plan_has_cycle(check->plan, pair);
    can_lock &= !replaces_rows && !has_cycle;
    if (can_lock && check->repair->options.guards->locks_tables)
        return;
    error_set(&refusal, ERROR_REFUSED, "\"%s\" is a %s table, which cannot roll back a chunk",
              check->label, storage);
    if (replaces_rows)
        error_set_detail(&refusal, "it has no key, so a failure could lose rows that were only "
                                   "edited; a first run with --no-insert accepts that");
    else if (has_cycle)
        error_set_detail(&refusal, "its changes form a cycle, so a failure could leave a row with "
                                   "a temporary value");
    error_set_hint(&refusal,
                   "%sgive it a transactional storage engine, or review and run the "
                   "script of tablemend plan",
                   can_lock ? "use --lock-tables, or " : "");
    safety_refuse(check->repair, check->result, refusal);
}

/* A dialect may declare that some tables can be compared but not repaired. */
static void check_repairable(const TableCheck *check)
{
    FOR_EACH_SIDE (side) {
        const Server *server = &check->repair->servers[side];
        const Table *own = check->result->pair->side[side];
        g_autofree char *reason =
            dialect_get(server->dialect, "repair-refusal")
                ? dialect_expand(server->dialect, "repair-refusal", ABOUT_TABLE(own), NULL)
                : NULL;
        if (!reason || !*reason)
            continue;
        GError *refusal = NULL;
        error_set(&refusal, ERROR_REFUSED, "the %s's \"%s\" can only be compared",
                  server_name(server), own->label);
        error_set_detail(&refusal, "%s", reason);
        error_set_hint(&refusal, "%s", dialect_get(server->dialect, "repair-remedy"));
        table_result_fail(check->result, refusal);
        return;
    }
}

/* Triggers */

static void check_skipping(const TableCheck *check, const char *fired)
{
    const Trigger *first = &g_array_index(check->facts->triggers, Trigger, 0);
    GError *refusal = NULL;
    if (!first->suspend) {
        error_set(&refusal, ERROR_REFUSED, "the target has no way to skip %s on \"%s\"", fired,
                  check->label);
        error_set_hint(&refusal, "drop it during the repair, or use --triggers fire");
    } else if (!first->may_suspend && !check->repair->options.is_script) {
        error_set(&refusal, ERROR_REFUSED, "the account may not skip %s on \"%s\"", fired,
                  check->label);
        error_set_hint(&refusal, "connect as the table's owner, or use --triggers fire");
    }
    if (refusal)
        table_result_fail(check->result, refusal);
}

static gboolean skips_triggers_of_orphans(const Repair *repair)
{
    return repair->options.guards->foreign_keys == FOREIGN_KEYS_SKIP &&
           dialect_get(repair->servers[TARGET].dialect, "unchecked-keys-skip-triggers");
}

static void check_triggers(const TableCheck *check)
{
    TriggerPolicy policy = check->repair->options.guards->triggers;
    gboolean hidden = triggers_are_hidden(check->facts);
    g_autofree char *fired = triggers_describe(check->facts, check->kinds);
    GError *refusal = NULL;
    if (fired && policy != TRIGGERS_SKIP && skips_triggers_of_orphans(check->repair)) {
        error_set(&refusal, ERROR_REFUSED,
                  "--foreign-keys skip would keep %s on \"%s\" from firing for some rows", fired,
                  check->label);
        error_set_hint(&refusal, "add --triggers skip, or leave out --foreign-keys skip");
        table_result_fail(check->result, refusal);
        return;
    }
    if (trigger_policy_fires(policy))
        return;
    if (hidden) {
        error_set(&refusal, ERROR_REFUSED, "the account cannot see whether \"%s\" has triggers",
                  check->label);
        error_set_hint(&refusal, "grant TRIGGER on the table, or use --triggers fire");
    } else if (fired && policy == TRIGGERS_SKIP) {
        check_skipping(check, fired);
    } else if (fired) {
        error_set(&refusal, ERROR_REFUSED, "repairing \"%s\" would fire %s", check->label, fired);
        error_set_hint(&refusal, g_array_index(check->facts->triggers, Trigger, 0).may_suspend
                                     ? "choose --triggers fire or --triggers skip"
                                     : "allow that with --triggers fire");
    }
    if (refusal)
        safety_refuse(check->repair, check->result, refusal);
}

/* A row that a trigger writes on a replica can collide with the primary's own and stop replication,
 * even if it is repaired a moment later. So a trigger must be suspended, or its writes must go to
 * shadow tables, whatever --triggers says. A script has no shadow tables. */
static gboolean check_replica_triggers(const TableCheck *check, GError **error)
{
    const Repair *repair = check->repair;
    gboolean is_hidden = triggers_are_hidden(check->facts);
    int written = -1;
    g_autofree char *fired = triggers_describe(check->facts, check->kinds);
    GError *refusal = NULL;
    if (is_hidden) {
        error_set(&refusal, ERROR_REFUSED, "the account cannot see whether \"%s\" has triggers",
                  check->label);
        error_set_hint(&refusal, "grant TRIGGER on the table");
        safety_refuse(check->repair, check->result, refusal);
        return TRUE;
    }
    if (fired && !replica_triggers_find(repair, check->result->pair, check->kinds,
                                        &check->connections->side[TARGET], &written, error))
        return FALSE;
    if (written >= 0 && !repair->options.is_script)
        return TRUE;
    gboolean is_skipped = fired && repair->options.guards->triggers == TRIGGERS_SKIP &&
                          g_array_index(check->facts->triggers, Trigger, 0).suspend;
    if (!fired || written == 0 || is_skipped) {
        check_triggers(check);
        return TRUE;
    }
    error_set(&refusal, ERROR_REFUSED, "repairing \"%s\" would fire %s on a replica", check->label,
              fired);
    error_set_detail(&refusal, "rows that a trigger writes there could stop replication");
    g_autofree char *remedy = dialect_expand(repair->servers[TARGET].dialect,
                                             "replica-triggers-remedy", ABOUT_NOTHING, NULL);
    error_set_hint(&refusal, "%s", remedy);
    table_result_fail(check->result, refusal);
    return TRUE;
}

/* Deletes */

/* Runs the template "count" or "first" on a side's table, ignoring --where. The result of "first"
 * is 0 only if the table has no row. */
static gboolean query_table(const TableCheck *check, Side side, const char *template,
                            guint64 *number, GError **error)
{
    const TablePair *pair = check->result->pair;
    Connection *connection = &check->connections->side[side];
    g_autoptr(GString) where = g_string_new(NULL);
    clause_add_filter(where, pair->scope[side]);
    return shards_query_count(connection, number, error, template, ABOUT_TABLE(pair->side[side]),
                              "list", "1", "where", where->str, NULL);
}

/* Sets `*rows` to the target's size before the repair. The comparison has already counted those
 * rows, unless --where or --limit restricted it. */
static gboolean count_target_rows(const TableCheck *check, guint64 *rows, GError **error)
{
    const TableResult *result = check->result;
    *rows = result->compare.counts.rows[TARGET];
    if (!result->compare.counts.partial && !result->pair->where)
        return TRUE;
    if (!query_table(check, TARGET, "count", rows, error))
        return FALSE;
    *rows += result->apply.deleted;
    return TRUE;
}

/* Sets `*limit` to the most rows that the table may lose: by default half of them, if it loses
 * many. */
static gboolean find_delete_limit(const TableCheck *check, guint64 deletes, guint64 *limit,
                                  GError **error)
{
    const GuardOptions *guards = check->repair->options.guards;
    Amount amount = guards->has_max_deletes ? guards->max_deletes : (Amount){50, TRUE};
    guint64 rows = 0;
    *limit = G_MAXUINT64;
    if (!guards->has_max_deletes && deletes <= DELETES_ALWAYS_ALLOWED) {
        /* In a sync, a wiped side may have gained a few rows, so refuse to delete over 90%. */
        gboolean is_strict =
            check->repair->options.is_two_way && deletes > TWO_WAY_DELETES_ALWAYS_ALLOWED;
        amount.number = is_strict ? 90 : 100;
    }
    if (amount.is_percentage && amount.number >= 100)
        return TRUE;
    if (amount.is_percentage && !count_target_rows(check, &rows, error))
        return FALSE;
    *limit = amount_of(amount, rows);
    return TRUE;
}

/* Sets `*is_empty` if the source has no rows. A later round asks again, because the source may have
 * been emptied since the comparison. */
static gboolean find_source_empty(const TableCheck *check, gboolean *is_empty, GError **error)
{
    guint64 first = 0;
    const TableResult *result = check->result;
    if (check->repair->options.guards->has_max_deletes ||
        (result->compare.counts.rows[SOURCE] > 0 && !check->round->is_retry))
        return TRUE;
    if (!query_table(check, SOURCE, "first", &first, error))
        return FALSE;
    *is_empty = first == 0;
    return TRUE;
}

static gboolean check_deletes(const TableCheck *check, GError **error)
{
    guint64 deletes = check->result->apply.deleted + check->round->pending[CHANGE_DELETE];
    guint64 limit = 0;
    gboolean is_empty = FALSE;
    if (check->round->pending[CHANGE_DELETE] == 0)
        return TRUE;
    if (!find_delete_limit(check, deletes, &limit, error) ||
        !find_source_empty(check, &is_empty, error))
        return FALSE;
    if (deletes <= limit && !is_empty)
        return TRUE;

    const char *reason = check->repair->options.guards->has_max_deletes
                             ? "more than --max-deletes allows"
                             : "over half of its rows";
    if (is_empty)
        reason = check->repair->options.is_two_way ? "as the other side is empty"
                                                   : "as its source is empty";
    GError *refusal = NULL;
    error_set(&refusal, ERROR_REFUSED, "\"%s\" would lose %" G_GUINT64_FORMAT " row%s, %s",
              check->label, deletes, text_plural(deletes), reason);
    error_set_hint(&refusal,
                   "if that is right, use --max-deletes %" G_GUINT64_FORMAT
                   "; --no-delete keeps the rows",
                   deletes);
    safety_refuse(check->repair, check->result, refusal);
    return TRUE;
}

/* With --soft-delete the user expects every row to stay. */
static void check_missing_mark(const TableCheck *check)
{
    const char *mark = check->repair->options.soft_delete;
    guint64 deletes = check->round->pending[CHANGE_DELETE];
    GError *refusal = NULL;
    if (!mark || check->result->pair->mark || deletes == 0)
        return;
    error_set(&refusal, ERROR_REFUSED,
              "\"%s\" would lose %" G_GUINT64_FORMAT " row%s, as it has no column \"%s\" to mark",
              check->label, deletes, text_plural(deletes), mark);
    error_set_hint(&refusal, "if that is right, repair this table without --soft-delete; "
                             "--no-delete keeps the rows");
    table_result_fail(check->result, refusal);
}

/* Without a key, a comparison that --limit has ended may have found the old version of an edited
 * row and not the new one. */
static void check_limit(const TableCheck *check)
{
    const TableResult *result = check->result;
    GError *refusal = NULL;
    if (!result->pair->keyless || !result->compare.counts.partial ||
        check->round->pending[CHANGE_DELETE] == 0)
        return;
    error_set(&refusal, ERROR_REFUSED,
              "\"%s\" has no key, so under --limit it could lose rows that were only edited",
              check->label);
    error_set_hint(&refusal, "leave out --limit, or use --key or --no-delete");
    safety_refuse(check->repair, check->result, refusal);
}

/* This refuses a script too, and also a repair with undo scripts or a backup. */
static gboolean check_uncompared(const TableCheck *check, GError **error)
{
    g_autoptr(GError) loss = NULL;
    if (!uncompared_find_loss(&check->connections->side[TARGET], check->result, check->round, &loss,
                              error))
        return FALSE;
    if (loss)
        table_result_fail(check->result, g_steal_pointer(&loss));
    return TRUE;
}

/* Undo scripts and backups */

static void check_undo(const TableCheck *check)
{
    const Repair *repair = check->repair;
    GError *refusal = NULL;
    if (!undo_check_table(repair, check->result->pair, check->kinds, &refusal))
        table_result_fail(check->result, refusal);

    Kinds both_ways = check->kinds;
    FOR_EACH_CHANGE_KIND (kind)
        both_ways |= check->kinds & KIND(kind) ? KIND(kind_reversed(kind)) : 0;
    g_autofree char *fired = triggers_describe(check->facts, both_ways);
    gboolean is_skipped = fired && repair->options.guards->triggers == TRIGGERS_SKIP &&
                          g_array_index(check->facts->triggers, Trigger, 0).suspend;
    if ((fired || triggers_are_hidden(check->facts)) && !is_skipped &&
        table_result_is_usable(check->result) && !check->round->is_retry)
        g_warning("the undo scripts do not reverse the side effects of %s on \"%s\"",
                  fired ? fired : "any triggers", check->label);
}

static void check_backup(const TableCheck *check)
{
    GError *refusal = NULL;
    if (!backup_check_free(check->repair, check->result->pair, &refusal))
        table_result_fail(check->result, refusal);
}

/* All checks together */

/* Returns the kinds of step for a table. A table that the probe has refused is not in the plan, so
 * its pending changes stand in for the steps, and its other problems are still reported. */
static Kinds planned_kinds(const Plan *plan, const TableResult *result, Spool *spool)
{
    Kinds kinds = 0;
    FOR_EACH_CHANGE_KIND (kind)
        if (spool_count(spool, result->pair, kind) > 0 ||
            (table_result_is_usable(result) && plan_uses(plan, result->pair, kind)))
            kinds |= KIND(kind);
    return kinds;
}

static gboolean may_fire_triggers(const TableCheck *check)
{
    g_autofree char *fired = triggers_describe(check->facts, check->kinds);
    return trigger_policy_fires(check->repair->options.guards->triggers) &&
           (fired || triggers_are_hidden(check->facts));
}

static gboolean check_table(const TableCheck *check, Spool *spool, GError **error)
{
    const Repair *repair = check->repair;
    if (!triggers_narrow(repair, check->result->pair, spool, error))
        return FALSE;
    check_repairable(check);
    check_storage(check);
    check_limit(check);
    check_missing_mark(check);
    if (!is_for_replica(repair))
        check_triggers(check);
    else if (!check_replica_triggers(check, error))
        return FALSE;
    if (!check_deletes(check, error) || !check_uncompared(check, error) ||
        !warehouse_check(check->repair, &check->connections->side[TARGET], spool, check->result,
                         error) ||
        (!repair->options.is_script &&
         !privileges_check(check->facts, &check->connections->side[TARGET], spool, check->result,
                           check->kinds, error)))
        return FALSE;
    if (repair->options.backup_name && !check->result->apply.is_backed_up)
        check_backup(check);
    if (repair->undo)
        check_undo(check);
    return TRUE;
}

static gboolean check_tables(Repair *repair, ConnectionPair *connections, Spool *spool,
                             const Plan *plan, const GPtrArray *changing, GError **error)
{
    g_autoptr(GPtrArray) tables = table_results_list_tables(changing, TARGET);
    repair->preflight.write_facts = write_facts_read(&connections->side[TARGET], tables, error);

    for (guint i = 0; repair->preflight.write_facts && i < changing->len; i++) {
        TableResult *result = changing->pdata[i];
        TableCheck check = {repair,
                            connections,
                            result,
                            repair_round(repair, result->pair),
                            plan,
                            result->pair->side[TARGET]->label,
                            write_facts_of_pair(repair->preflight.write_facts, result->pair),
                            planned_kinds(plan, result, spool)};
        if (!check_table(&check, spool, error) ||
            (!repair->options.trusts_indexes &&
             !referring_indexes_check(&connections->side[TARGET], plan_constraints(plan), result,
                                      check.round, error)))
            return error_prefix(error, "table \"%s\"", result->name);
        repair->preflight.has_side_effects |= may_fire_triggers(&check);
    }
    return repair->preflight.write_facts &&
           schema_check_prepare(repair, &connections->side[TARGET], tables, error);
}

static Plan *probe(const Repair *repair, ConnectionPair *connections, Spool *spool,
                   GPtrArray *cascades, GError **error)
{
    const GuardOptions *guards = repair->options.guards;
    ProbeOptions options = {
        .cascade = guards->cascade,
        .warn_only = repair->options.is_script,
        .is_replica = is_for_replica(repair),
        .no_delete = repair->options.no_delete,
        .reversible = repair->undo != NULL,
        .warnings = cascades,
        .is_two_way = repair->options.is_two_way,
        .fires_triggers = repair->options.is_script ? guards->triggers != TRIGGERS_SKIP
                                                    : trigger_policy_fires(guards->triggers),
        .trusts_catalog = guards->trusts_catalog,
        .skips_foreign_keys = guards->foreign_keys == FOREIGN_KEYS_SKIP,
        .orphan_errors = repair->preflight.orphan_errors,
    };
    g_hash_table_remove_all(options.orphan_errors);
    g_ptr_array_set_size(cascades, 0);
    return probe_and_plan(&connections->side[TARGET], spool, repair->results, &options, error);
}

static Spool *changes_to_write(const Repair *repair, Spool *spool)
{
    return repair->preflight.marked_changes ? repair->preflight.marked_changes : spool;
}

Plan *safety_replan(Repair *repair, ConnectionPair *connections, Spool *spool, GError **error)
{
    g_autoptr(GPtrArray) cascades = g_ptr_array_new_with_free_func(g_free);
    Plan *plan = probe(repair, connections, changes_to_write(repair, spool), cascades, error);
    repair->preflight.constraints = plan ? plan_constraints(plan) : NULL;
    return plan;
}

Plan *safety_check_plan(Repair *repair, ConnectionPair *connections, Spool *spool, GError **error)
{
    Preflight *preflight = &repair->preflight;
    repair_release(repair);
    preflight->warnings = g_ptr_array_new_with_free_func(g_free);
    preflight->orphan_errors =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_error_free);

    preflight->contained = replica_triggers_new_table();

    progress_begin("planning");
    if (!connection_pair_open(connections, error) ||
        !marks_rewrite_changes(repair, connections, spool, error))
        return NULL;
    spool = changes_to_write(repair, spool);
    g_autoptr(GPtrArray) changing = round_list_changing(repair->round, repair->results);
    g_autoptr(GPtrArray) cascades = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Plan) plan = probe(repair, connections, spool, cascades, error);
    guint planned = table_results_count_usable(changing);
    if (!plan || !check_tables(repair, connections, spool, plan, changing, error))
        return NULL;

    /* The changes of other tables may depend on those of a table that has just been refused. */
    if (table_results_count_usable(changing) < planned) {
        g_clear_pointer(&plan, plan_free);
        if (!(plan = probe(repair, connections, spool, cascades, error)))
            return NULL;
    }
    for (guint i = 0; !repair->options.guards->cascade && i < cascades->len; i++)
        safety_warn(repair, cascades->pdata[i]);
    g_ptr_array_extend_and_steal(preflight->warnings, g_steal_pointer(&cascades));
    preflight->constraints = plan_constraints(plan);
    preflight->has_side_effects |= plan_cascades(plan);
    if (repair->undo && plan_cascades(plan))
        g_warning("the undo scripts do not restore the rows that foreign keys change");
    if (repair->options.is_script)
        progress_begin_changes("scripting", repair->results, repair->round);
    return g_steal_pointer(&plan);
}
