/* Every option, in one table: its name, its help and how its value is read into the settings. */
#pragma once

#include "run/settings.h"

typedef struct Option Option;

/* Reads the value, which outlives the settings, into the option's field. */
typedef gboolean (*OptionReader)(const Option *option, const char *value, gpointer field,
                                 GError **error);

struct Option {
    const char *name; /* NULL for a heading in the help */
    char letter;
    const char *argument; /* NULL if it takes none */
    const char *help;
    guint commands; /* a bit for each Command that takes it */
    OptionReader read;
    gsize field; /* an offset into Arguments */
    guint least, most;
};

typedef struct {
    Settings settings;
    gboolean wants_help, wants_version;
} Arguments;

extern const Option options[];
extern const guint option_count;

/* Sets the defaults. */
void arguments_init(Arguments *arguments);
void arguments_release(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_release)

gboolean option_read(const Option *option, const char *value, Arguments *arguments, GError **error);
