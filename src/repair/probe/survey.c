/* Learns which values of a constraint each move gives up and which it takes. */
#include "repair/probe/inquiry.h"

#include "repair/probe/ask.h"

typedef struct {
    Claimant claimant;
    guint64 rows;
} Entry;

/* A batch of moves at one end of a constraint. Each has two images: before and after. */
typedef struct {
    Inquiry *inquiry;
    const Constraint *constraint;
    End end;
    gboolean wanted[CHANGE_KINDS];
    gboolean untouched; /* it is about the moves that leave the inputs alone, not the others */

    GArray *entries;
    GPtrArray *images;
    gsize bytes;
} Survey;

static gboolean enter_claims(const Survey *survey, const Entry *entry, GBytes *const *tokens,
                             GError **error)
{
    static const ClaimKind kinds[ENDS][2] = {
        [HOLDER] = {CLAIM_FREES, CLAIM_TAKES}, [REFERRER] = {CLAIM_LEAVES, CLAIM_JOINS}};
    if (tokens[0] && tokens[1] && g_bytes_equal(tokens[0], tokens[1]) &&
        !survey->constraint->minds_spelling)
        return TRUE;
    for (guint i = 0; i < 2; i++)
        if (tokens[i] &&
            !ledger_claim(survey->inquiry->agenda->ledger, survey->constraint, tokens[i],
                          survey->untouched ? CLAIM_KEEPS : kinds[survey->end][i], entry->claimant,
                          entry->rows, error))
            return FALSE;
    return TRUE;
}

static gboolean flush(Survey *survey, GError **error)
{
    g_autoptr(GPtrArray) tokens =
        ask_tokens(survey->inquiry->target, survey->constraint, survey->images, error);
    if (!tokens)
        return FALSE;
    for (gsize i = 0; i < survey->entries->len; i++)
        if (!enter_claims(survey, &g_array_index(survey->entries, Entry, i),
                          (GBytes **)&tokens->pdata[2 * i], error))
            return FALSE;
    g_array_set_size(survey->entries, 0);
    g_ptr_array_set_size(survey->images, 0);
    survey->bytes = 0;
    return TRUE;
}

static void add_image(Survey *survey, const Row *row)
{
    Row *image = constraint_project(survey->constraint, survey->end, row);
    survey->bytes += image ? image->size : 0;
    g_ptr_array_add(survey->images, image);
}

static gboolean add_move(Survey *survey, const StepGroup *move, GError **error)
{
    const Step *step = step_group_first(move);
    if (!survey->wanted[step->kind] ||
        constraint_is_untouched(survey->constraint, survey->end, step->before, step->after) !=
            survey->untouched)
        return TRUE;
    Entry entry = {{move->place, step->change->id}, step->change->copies};
    g_array_append_val(survey->entries, entry);
    add_image(survey, step->before);
    add_image(survey, survey->untouched ? NULL : step->after);
    return (survey->images->len < IMAGES_AT_ONCE && survey->bytes < IMAGE_BYTES_AT_ONCE) ||
           flush(survey, error);
}

static gboolean run_survey(Survey survey, GError **error)
{
    const TablePair *pair = survey.constraint->end[survey.end].pair;
    gboolean has_moves = FALSE;
    FOR_EACH_CHANGE_KIND (kind)
        has_moves |= survey.wanted[kind] && agenda_has(survey.inquiry->agenda, pair, kind);
    if (!has_moves)
        return TRUE;

    g_autoptr(GArray) entries = survey.entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_autoptr(GPtrArray) images = survey.images = g_ptr_array_new_with_free_func(row_free);
    g_auto(AgendaReader) reader = {.agenda = survey.inquiry->agenda, .pair = pair};
    survey.inquiry->at_fault = pair;
    for (;;) {
        g_autoptr(StepGroup) move = NULL;
        if (!agenda_reader_next(&reader, &move, error))
            return FALSE;
        if (!move)
            return flush(&survey, error);
        if (!add_move(&survey, move, error))
            return FALSE;
    }
}

gboolean survey_claims(Inquiry *inquiry, const Constraint *constraint, GError **error)
{
    /* A claim is of no interest if there can be no other for it to meet. */
    gboolean is_freed = inquiry_may_free(inquiry, constraint->end[HOLDER].pair);
    gboolean is_joined = inquiry_may_take(inquiry, constraint->end[REFERRER].pair);
    gboolean is_unique = constraint->kind == CONSTRAINT_UNIQUE;
    Survey holders = {.inquiry = inquiry,
                      .constraint = constraint,
                      .end = HOLDER,
                      .wanted = {TRUE, TRUE, is_unique || is_freed || is_joined}};
    Survey referrers = {.inquiry = inquiry,
                        .constraint = constraint,
                        .end = REFERRER,
                        .wanted = {is_freed, TRUE, TRUE}};
    if (is_unique && !inquiry_may_take(inquiry, constraint->end[HOLDER].pair))
        return TRUE;
    return run_survey(holders, error) && run_survey(referrers, error);
}

gboolean survey_kept_references(Inquiry *inquiry, const Constraint *key, GError **error)
{
    Survey survey = {.inquiry = inquiry,
                     .constraint = key,
                     .end = REFERRER,
                     .wanted[CHANGE_UPDATE] = TRUE,
                     .untouched = TRUE};
    return run_survey(survey, error);
}
