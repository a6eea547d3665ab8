#include "plan/tangle.h"

#include <stdlib.h>

typedef struct Component Component;

typedef struct {
    Claimant claimant;
    guint first_edge, end_edge; /* those that lead to it */
    Component *component;
    Strand *strand; /* if it is in a knot */

    guint next_edge, visit, lowest; /* for find_components() */
} Node;

/* Moves that all depend on each other. Most components are a single move. */
struct Component {
    GPtrArray *nodes; /* in their natural order */
    guint number;     /* higher than those of the components that it depends on */
    guint level;      /* the most changes of table on a path that leads to it */
    const TablePair *pair;
    gboolean is_needed;
    StepGroup *untied; /* if it is a knot, until it is read */
};

struct Tangle {
    const Agenda *agenda;
    GArray *edges, *nodes; /* in the order of places */
    GPtrArray *components;
    guint next_component;

    GPtrArray *knots, *knotted; /* each Knot, and its Component */
    GHashTable *kinds_used;     /* TablePair -> a bit for each ChangeKind */
    gboolean cascades;
};

static const Edge *edge_at(const Tangle *tangle, guint index)
{
    return &g_array_index(tangle->edges, Edge, index);
}

static int place_order(gconstpointer place, gconstpointer node)
{
    gint64 a = *(const gint64 *)place;
    gint64 b = ((const Node *)node)->claimant.place;
    return (a > b) - (a < b);
}

/* NULL if the move keeps its natural place. */
static Node *node_at(const Tangle *tangle, gint64 place)
{
    if (tangle->nodes->len == 0)
        return NULL;
    return bsearch(&place, tangle->nodes->data, tangle->nodes->len, sizeof(Node), place_order);
}

static void list_nodes(Tangle *tangle)
{
    for (guint first = 0, end = 0; first < tangle->edges->len; first = end) {
        Claimant claimant = edge_at(tangle, first)->later;
        while (end < tangle->edges->len && edge_at(tangle, end)->later.place == claimant.place)
            end++;
        Node node = {
            .claimant = claimant, .first_edge = first, .end_edge = end, .next_edge = first};
        g_array_append_val(tangle->nodes, node);
    }
}

/* Components */

static void component_free(gpointer data)
{
    Component *component = data;
    g_ptr_array_unref(component->nodes);
    g_clear_pointer(&component->untied, step_group_free);
    g_free(component);
}

static gint64 component_place(const Component *component)
{
    return ((const Node *)component->nodes->pdata[0])->claimant.place;
}

static int node_order(gconstpointer a, gconstpointer b)
{
    return place_order(&(*(const Node *const *)a)->claimant.place, *(const Node *const *)b);
}

static void note_dependencies(const Tangle *tangle, Component *component, const Node *node)
{
    for (guint e = node->first_edge; e < node->end_edge; e++) {
        const Node *earlier = node_at(tangle, edge_at(tangle, e)->earlier);
        if (!earlier || earlier->component == component)
            continue;
        Component *needed = earlier->component;
        needed->is_needed = TRUE;
        component->level = MAX(component->level, needed->level + (needed->pair != component->pair));
    }
}

/* Makes a component of the open nodes from `root` on. */
static void close_component(Tangle *tangle, GPtrArray *open, const Node *root)
{
    Component *component = g_new(Component, 1);
    *component = (Component){.nodes = g_ptr_array_new(), .number = tangle->components->len};
    g_ptr_array_add(tangle->components, component);
    for (Node *node = NULL; node != root;) {
        node = g_ptr_array_steal_index(open, open->len - 1);
        node->component = component;
        g_ptr_array_add(component->nodes, node);
    }
    g_ptr_array_sort(component->nodes, node_order);
    component->pair = agenda_pair_at(tangle->agenda, component_place(component));
    for (guint i = 0; i < component->nodes->len; i++)
        note_dependencies(tangle, component, component->nodes->pdata[i]);
}

/* Tarjan's algorithm, with a stack of its own, as a chain may be a million rows long. It follows
 * the edges backwards, and so closes each component after those that it depends on. */
static void find_components(Tangle *tangle, Node *start, guint *visits)
{
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_ptr_array_add(path, start);
    while (path->len > 0) {
        Node *node = path->pdata[path->len - 1];
        if (node->visit == 0) {
            node->visit = node->lowest = ++*visits;
            g_ptr_array_add(open, node);
        }
        if (node->next_edge == node->end_edge) {
            g_ptr_array_remove_index(path, path->len - 1);
            if (node->lowest == node->visit)
                close_component(tangle, open, node);
            continue;
        }
        Node *earlier = node_at(tangle, edge_at(tangle, node->next_edge)->earlier);
        if (earlier && earlier->visit == 0) {
            g_ptr_array_add(path, earlier);
            continue;
        }
        if (earlier && !earlier->component)
            node->lowest = MIN(node->lowest, earlier->lowest);
        node->next_edge++;
    }
}

/* A chunk ends where the table changes, so each table's components are kept together if they can.
 */
static int component_order(gconstpointer left, gconstpointer right)
{
    const Component *a = *(const Component *const *)left;
    const Component *b = *(const Component *const *)right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    if (a->pair != b->pair)
        return a->pair->id < b->pair->id ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Knots */

static const Constraint *constraint_of(const Tangle *tangle, const Edge *edge)
{
    return tangle->agenda->constraints->pdata[edge->constraint];
}

static gboolean is_knot(const Tangle *tangle, const Component *component)
{
    const Node *node = component->nodes->pdata[0];
    for (guint e = node->first_edge; e < node->end_edge; e++) {
        const Edge *edge = edge_at(tangle, e);
        if (edge->earlier == edge->later.place &&
            (edge->kind == EDGE_JOIN || constraint_of(tangle, edge)->row_by_row))
            return TRUE;
    }
    return component->nodes->len > 1;
}

static gboolean load_knot(Tangle *tangle, Component *component, GError **error)
{
    Knot *knot = knot_new();
    g_ptr_array_add(tangle->knots, knot);
    g_ptr_array_add(tangle->knotted, component);
    for (guint i = 0; i < component->nodes->len; i++) {
        Node *node = component->nodes->pdata[i];
        StepGroup *move = agenda_fetch(tangle->agenda, node->claimant, error);
        if (!move)
            return FALSE;
        node->strand = knot_add_move(knot, move);
    }
    for (guint i = 0; i < component->nodes->len; i++) {
        const Node *node = component->nodes->pdata[i];
        for (guint e = node->first_edge; e < node->end_edge; e++) {
            const Edge *edge = edge_at(tangle, e);
            const Node *earlier = node_at(tangle, edge->earlier);
            if (earlier && earlier->component == component)
                knot_add_tie(knot, earlier->strand, node->strand, constraint_of(tangle, edge),
                             edge->kind);
        }
    }
    return TRUE;
}

Tangle *tangle_new(const Agenda *agenda, GError **error)
{
    GArray *edges = ledger_tangled_edges(agenda->ledger, error);
    if (!edges)
        return NULL;
    g_autoptr(Tangle) tangle = g_new(Tangle, 1);
    *tangle = (Tangle){
        .agenda = agenda,
        .edges = edges,
        .nodes = g_array_new(FALSE, FALSE, sizeof(Node)),
        .components = g_ptr_array_new_with_free_func(component_free),
        .knots = g_ptr_array_new_with_free_func(knot_free),
        .knotted = g_ptr_array_new(),
        .kinds_used = g_hash_table_new(NULL, NULL),
    };
    list_nodes(tangle);
    for (guint i = 0, visits = 0; i < tangle->nodes->len; i++)
        if (!g_array_index(tangle->nodes, Node, i).component)
            find_components(tangle, &g_array_index(tangle->nodes, Node, i), &visits);
    g_ptr_array_sort(tangle->components, component_order);

    for (guint i = 0; i < tangle->components->len; i++) {
        Component *component = tangle->components->pdata[i];
        if (is_knot(tangle, component) && !load_knot(tangle, component, error))
            return NULL;
    }
    return g_steal_pointer(&tangle);
}

void tangle_free(Tangle *tangle)
{
    g_array_unref(tangle->edges);
    g_array_unref(tangle->nodes);
    g_ptr_array_unref(tangle->components);
    g_ptr_array_unref(tangle->knots);
    g_ptr_array_unref(tangle->knotted);
    g_hash_table_unref(tangle->kinds_used);
    g_free(tangle);
}

const GPtrArray *tangle_knots(const Tangle *tangle)
{
    return tangle->knots;
}

static guint kinds_used(const Tangle *tangle, const TablePair *pair)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tangle->kinds_used, pair));
}

gboolean tangle_untie(Tangle *tangle, guint index, gboolean may_delete, GError **error)
{
    Knot *knot = tangle->knots->pdata[index];
    StepGroup *group = knot_untie(knot, tangle->agenda->constraints, may_delete, error);
    if (!group)
        return FALSE;
    ((Component *)tangle->knotted->pdata[index])->untied = group;
    for (guint i = 0; i < group->steps->len; i++) {
        const Step *step = &g_array_index(group->steps, Step, i);
        guint kinds = kinds_used(tangle, step->change->pair) | 1U << step->kind;
        g_hash_table_insert(tangle->kinds_used, (gpointer)step->change->pair,
                            GUINT_TO_POINTER(kinds));
    }
    for (guint i = 0; i < knot->ties->len; i++)
        tangle->cascades |= ((const Tie *)knot->ties->pdata[i])->is_carried;
    return TRUE;
}

gboolean tangle_uses(const Tangle *tangle, const TablePair *pair, ChangeKind kind)
{
    return (kinds_used(tangle, pair) & 1U << kind) != 0;
}

gboolean tangle_cascades(const Tangle *tangle)
{
    return tangle->cascades;
}

/* Reading */

gboolean tangle_contains(const Tangle *tangle, gint64 place)
{
    return node_at(tangle, place) != NULL;
}

static void add_needs(const Tangle *tangle, const Node *node, GArray *needs)
{
    for (guint e = node->first_edge; e < node->end_edge; e++) {
        gint64 place = edge_at(tangle, e)->earlier;
        const Node *earlier = node_at(tangle, place);
        if (earlier)
            place = component_place(earlier->component);
        if (!earlier || earlier->component != node->component)
            g_array_append_val(needs, place);
    }
}

gboolean tangle_next(Tangle *tangle, StepGroup **group, GError **error)
{
    *group = NULL;
    if (tangle->next_component == tangle->components->len)
        return TRUE;
    Component *component = tangle->components->pdata[tangle->next_component++];
    const Node *first = component->nodes->pdata[0];
    *group = first->strand ? g_steal_pointer(&component->untied)
                           : agenda_fetch(tangle->agenda, first->claimant, error);
    if (!*group)
        return FALSE;

    (*group)->place = component_place(component);
    (*group)->is_needed = component->is_needed;
    (*group)->needs = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (guint i = 0; i < component->nodes->len; i++)
        add_needs(tangle, component->nodes->pdata[i], (*group)->needs);
    return TRUE;
}
