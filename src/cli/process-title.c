#include "cli/process-title.h"

#include <glib.h>
#include <string.h>

/* A secret may contain any character, so each pattern matches as much as a secret could span: up to
 * the last @ of a URL, or to the end of the argument after a key in a URL, a Percona DSN or an ODBC
 * string. */
static const char *const SECRETS[] = {
    "^(--\\w+=)?\\w+://[^:/]*:\\K.*(?=@)",
    "((?-i:^(--\\w+=)?p|,p)|[?&;:][\\w .-]*(pwd|pass|secret|token|key)[\\w .-]*)=\\K.*",
};

static void overwrite(const char *pattern, const char *original, char *word)
{
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_DOTALL | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int start = 0;
    int end = 0;
    if (g_regex_match(regex, original, 0, &match) && g_match_info_fetch_pos(match, 0, &start, &end))
        memset(word + start, 'x', (gsize)(end - start));
}

char **process_title_conceal(char **words)
{
    char **originals = g_strdupv(words);
    for (guint w = 0; words[w]; w++)
        for (guint i = 0; i < G_N_ELEMENTS(SECRETS); i++)
            overwrite(SECRETS[i], originals[w], words[w]);
    return originals;
}
