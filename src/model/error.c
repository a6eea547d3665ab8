#include "model/error.h"

typedef struct {
    char *detail;
    char *hint;
} TablemendErrorPrivate;

static void tablemend_error_private_init(TablemendErrorPrivate *notes)
{
    *notes = (TablemendErrorPrivate){0};
}

static void tablemend_error_private_copy(const TablemendErrorPrivate *from,
                                         TablemendErrorPrivate *to)
{
    to->detail = g_strdup(from->detail);
    to->hint = g_strdup(from->hint);
}

static void tablemend_error_private_clear(TablemendErrorPrivate *notes)
{
    g_free(notes->detail);
    g_free(notes->hint);
}

G_DEFINE_EXTENDED_ERROR(TablemendError, tablemend_error)

static TablemendErrorPrivate *notes_of(const GError *error)
{
    return error && error->domain == TABLEMEND_ERROR ? tablemend_error_get_private(error) : NULL;
}

static void replace_note(char **note, const char *format, va_list arguments)
{
    char *text = g_strdup_vprintf(format, arguments);
    g_free(*note);
    *note = text;
}

gboolean error_set(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(TABLEMEND_ERROR, (int)code, format, arguments));
    va_end(arguments);
    return FALSE;
}

gboolean error_set_detail(GError **error, const char *format, ...)
{
    TablemendErrorPrivate *notes = notes_of(error ? *error : NULL);
    va_list arguments;
    va_start(arguments, format);
    if (notes)
        replace_note(&notes->detail, format, arguments);
    va_end(arguments);
    return FALSE;
}

gboolean error_set_hint(GError **error, const char *format, ...)
{
    TablemendErrorPrivate *notes = notes_of(error ? *error : NULL);
    va_list arguments;
    va_start(arguments, format);
    if (notes)
        replace_note(&notes->hint, format, arguments);
    va_end(arguments);
    return FALSE;
}

gboolean error_prefix(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *prefix = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_prefix_error(error, "%s: ", prefix);
    return FALSE;
}

gboolean error_move(GError **to, GError **from)
{
    g_propagate_error(to, g_steal_pointer(from));
    return FALSE;
}

gboolean error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, TABLEMEND_ERROR, (int)code);
}

const char *error_detail(const GError *error)
{
    const TablemendErrorPrivate *notes = notes_of(error);
    return notes ? notes->detail : NULL;
}

const char *error_hint(const GError *error)
{
    const TablemendErrorPrivate *notes = notes_of(error);
    return notes ? notes->hint : NULL;
}
