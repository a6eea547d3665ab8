#include "db/masked-errors.h"

#include <string.h>

/* A request without `on_row` only checks that its SQL is valid, and reads no rows. */
void masked_errors_withhold(const Dialect *dialect, const Request *request, GError **failure)
{
    if (!(error_is(*failure, ERROR_QUERY) || error_is(*failure, ERROR_CONSTRAINT)) ||
        !request->on_row || !strstr(request->sql, MASKED_COMMENT))
        return;
    const char *harmless = dialect_get(dialect, "harmless-errors");
    if (harmless && g_regex_match_simple(harmless, (*failure)->message, G_REGEX_RAW, 0))
        return;
    ErrorCode code = (ErrorCode)(*failure)->code;
    g_clear_error(failure);
    error_set(failure, code, "the server failed to read a table with masked or omitted columns");
    error_set_detail(failure, "its message is withheld, because it may quote a real value");
    error_set_hint(failure, "look for the message in the server's log");
}
