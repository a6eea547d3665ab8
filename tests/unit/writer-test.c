#include "apply/writer.h"

#include "model/constraint.h"
#include "model/step.h"
#include "samples.h"

enum {
    LARGE_CHUNK = 100,
    LONG_SERIES = 2001
};

/* The table t(id primary key), which every writer could serve, and a chunk of inserts into it. */
typedef struct {
    Table *table;
    ColumnPair column;
    TablePair pair;
    TableFacts facts;
    GPtrArray *chunk;
} Fixture;

static void set_up(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    fixture->table = table_new("main", "t");
    fixture->table->rows_estimate = -1;
    Column *id = column_new("id", "int", "integer", "");
    id->order = g_strdup("number.integer");
    g_ptr_array_add(fixture->table->columns, id);
    fixture->column = (ColumnPair){.side = {id, id}, .comparison = COMPARE_EXACT};
    fixture->pair = (TablePair){.name = "t",
                                .side = {fixture->table, fixture->table},
                                .columns = &fixture->column,
                                .column_count = 1,
                                .key_count = 1,
                                .key_is_unique = {TRUE, TRUE}};
    fixture->facts = (TableFacts){.triggers = g_array_new(FALSE, TRUE, sizeof(Trigger)),
                                  .lacks = g_array_new(FALSE, TRUE, sizeof(MissingPrivilege)),
                                  .sequences = g_array_new(FALSE, TRUE, sizeof(Sequence)),
                                  .text_indexes = g_array_new(FALSE, TRUE, sizeof(TextIndex))};
    fixture->chunk = g_ptr_array_new_with_free_func(step_group_free);
    for (guint i = 0; i < LARGE_CHUNK; i++) {
        Change *change = g_new(Change, 1);
        *change = (Change){.pair = &fixture->pair, .kind = CHANGE_INSERT, .copies = 1};
        g_ptr_array_add(fixture->chunk, step_group_new());
        step_group_add_change(fixture->chunk->pdata[i], change);
    }
}

static void tear_down(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    g_ptr_array_unref(fixture->chunk);
    g_array_unref(fixture->facts.triggers);
    g_array_unref(fixture->facts.lacks);
    g_array_unref(fixture->facts.sequences);
    g_array_unref(fixture->facts.text_indexes);
    table_free(fixture->table);
}

/* Returns a case for which `kind` is the best writer. */
static WriteCase case_for(const Fixture *fixture, WriterKind kind)
{
    return (WriteCase){.pair = &fixture->pair,
                       .facts = &fixture->facts,
                       .is_warehouse = kind == WRITER_WAREHOUSE,
                       .lacks_bulk_format = kind == WRITER_BULK_COPY,
                       .lacks_shared_index = kind == WRITER_CONVERTING_COPY,
                       .chunk = kind > WRITER_CONVERTING_COPY ? fixture->chunk : NULL,
                       .replaces_rows = kind == WRITER_MULTI_CHUNK,
                       .connections = 2,
                       .independent_rows = kind == WRITER_PARALLEL ? LONG_SERIES : 0};
}

/* Requires that the choice and its reasons, or else the error, begin with `expected`. */
static void expect_choice(WriteCase write, const char *expected)
{
    g_autoptr(GString) why = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    Writer writer;
    g_autofree char *found =
        choose_writer(&write, &writer, why, &error)
            ? g_strconcat(writer.kind == WRITER_NONE ? "none" : writer_name(writer.kind),
                          writer.is_parallel ? " in parallel" : "", why->str, NULL)
            : g_strdup(error->message);
    expect_text(found, g_str_has_prefix(found, expected) ? expected : found, expected);
}

static gboolean is_chosen(const WriteCase *write, WriterKind kind)
{
    g_autoptr(GString) why = g_string_new(NULL);
    Writer writer;
    return choose_writer(write, &writer, why, NULL) &&
           (kind == WRITER_PARALLEL ? writer.is_parallel : writer.kind == kind);
}

/* Each row has the initials of the writers that support the need, in the order of WriterKind. A bit
 * that is not listed stands for a future feature, which only the checked writer may serve. */
static void test_every_need_against_every_writer(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    static const char initials[] = "tbvwmocp"; /* t for passthrough, v for converting */
    static const struct {
        Needs need;
        const char *writers;
    } rows[] = {
        {NEED_SHA256, "-b-wmocp"},      {NEED_FILTER, "---wmocp"},
        {NEED_CHECKPOINT, "---wmocp"},  {NEED_ROW_LIST, "---wmocp"},
        {NEED_LIMIT, "---wmocp"},       {NEED_NO_INSERT, "---wmocp"},
        {NEED_BACKUP, "---wmocp"},      {NEED_SNAPSHOT, "---wmocp"},
        {NEED_REPLICA, "---wmocp"},     {NEED_UNDO, "----m-c-"},
        {NEED_TWO_WAY, "---w-oc-"},     {NEED_JOURNAL, "---w-oc-"},
        {NEED_SOURCE_LOCK, "------c-"}, {NEED_SIDE_EFFECTS, "---wm-c-"},
        {NEED_SHARDS, "---wmocp"},      {NEED_RECHECK, "---wmocp"},
    };
    for (guint bit = 0; bit < 31; bit++) {
        const char *expected = "------c-";
        FOR_EACH (row, rows)
            expected = row->need == 1U << bit ? row->writers : expected;
        char forced[] = "--------";
        for (WriterKind kind = 0; kind < WRITER_NONE; kind++) {
            WriteCase write = case_for(fixture, kind);
            write.needs = 1U << bit;
            gboolean is_chosen_freely = is_chosen(&write, kind);
            write.forced = writer_name(kind);
            if (is_chosen(&write, kind))
                forced[kind] = initials[kind];
            if (kind != WRITER_CHECKED)
                expect_number(write.forced, is_chosen_freely, forced[kind] != '-');
        }
        g_autofree char *label = g_strdup_printf("bit %u", bit);
        expect_text(label, forced, expected);
    }
}

static void test_bulk_copy(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    const WriteCase plain = case_for(fixture, WRITER_COPY_PASSTHROUGH);
    WriteCase write = plain;
    expect_choice(write, "copy-passthrough");
    write.lacks_bulk_format = TRUE;
    expect_choice(
        write, "bulk-copy; ruled out: copy-passthrough, because the servers share no bulk format");
    write.source_is_small = TRUE;
    expect_choice(
        write,
        "none; ruled out: bulk-copy, because the source seems to have fewer than 10000 rows");
    write.forced = "bulk-copy";
    expect_choice(write, "bulk-copy");
    write.target_has_rows = TRUE;
    expect_choice(write,
                  "cannot write \"t\" with the bulk-copy writer, because the target is not empty");
    write.forced = "quick";
    expect_choice(write, "TABLEMEND_FORCE_WRITER names no writer: \"quick\"");

    write = plain;
    write.is_unrepairable = TRUE;
    expect_choice(write, "none; ruled out: bulk-copy, because the table can only be compared");
    write = plain;
    fixture->column.comparison = COMPARE_NUMBER;
    expect_choice(write, "converting-copy");
    write.forced = "bulk-copy";
    expect_choice(write,
                  "cannot write \"t\" with the bulk-copy writer, because a column differs in type");
    fixture->column.comparison = COMPARE_EXACT;

    write = plain;
    write.forced = "checked";
    expect_choice(write, "none");
    write = plain;
    write.has_failed_check = TRUE;
    expect_choice(write, "none; ruled out: bulk-copy, because a check of the table has failed");

    write = plain;
    g_autoptr(GPtrArray) constraints = g_ptr_array_new();
    Constraint constraint = {.kind = CONSTRAINT_UNIQUE, .is_key = TRUE, .is_exact = TRUE};
    constraint.end[HOLDER].table = constraint.end[REFERRER].table = fixture->table;
    g_ptr_array_add(constraints, &constraint);
    write.constraints = constraints;
    expect_choice(write, "copy-passthrough");
    constraint.is_key = FALSE;
    expect_choice(write, "none; ruled out: bulk-copy, because the target has a unique constraint");
    constraint.kind = CONSTRAINT_FOREIGN;
    expect_choice(write, "none; ruled out: bulk-copy, because the table has a foreign key");

    g_array_set_size(fixture->facts.triggers, 1);
    expect_choice(plain, "none; ruled out: bulk-copy, because the table has triggers");
    fixture->facts.storage_without_rollback = "MyISAM";
    expect_choice(
        plain, "none; ruled out: bulk-copy, because the table's storage engine cannot roll back");
    fixture->column.role = ROLE_CARRIED;
    expect_choice(plain, "none; ruled out: bulk-copy, because a column is not compared");
}

static void test_chunks(Fixture *fixture, G_GNUC_UNUSED gconstpointer data)
{
    WriteCase write = case_for(fixture, WRITER_PARALLEL);
    expect_choice(write, "optimistic-insert in parallel");
    write.independent_rows--;
    expect_choice(
        write,
        "optimistic-insert; ruled out: parallel, because it starts only after 2000 independent");
    write.forced = "parallel";
    expect_choice(write, "optimistic-insert in parallel");
    write.independent_rows = 0;
    g_assert_false(is_chosen(&write, WRITER_PARALLEL));
    write.connections = 1;
    expect_choice(
        write,
        "cannot write \"t\" with the parallel writer, because only one connection may write");

    write = case_for(fixture, WRITER_PARALLEL);
    g_ptr_array_set_size(fixture->chunk, LARGE_CHUNK - 1);
    expect_choice(write, "checked in parallel; ruled out: optimistic-insert, because "
                         "the chunk has fewer than 100 rows");
    g_array_set_size(fixture->facts.triggers, 1);
    expect_choice(write, "checked; ruled out: optimistic-insert, because the table has triggers; "
                         "ruled out: parallel");
    g_array_index(((StepGroup *)fixture->chunk->pdata[1])->steps, Step, 0).kind = CHANGE_UPDATE;
    expect_choice(write,
                  "checked; ruled out: optimistic-insert, because the chunk has other changes");

    write = case_for(fixture, WRITER_WAREHOUSE);
    write.needs = NEED_UNDO;
    expect_choice(write, "no writer for \"t\" supports this run's options");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/writer/needs", Fixture, NULL, set_up, test_every_need_against_every_writer,
               tear_down);
    g_test_add("/writer/bulk-copy", Fixture, NULL, set_up, test_bulk_copy, tear_down);
    g_test_add("/writer/chunks", Fixture, NULL, set_up, test_chunks, tear_down);
    return g_test_run();
}
