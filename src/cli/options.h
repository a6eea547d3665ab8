/* The table of all options. Each entry has the option's name, its line of help, and the function
 * that parses its value into the Settings. The command line, job files and --help all use this
 * table. */
#pragma once

#include "run/settings.h"

typedef struct Option Option;

/* Parses `value` into `field`. The value outlives the settings, so a reader need not copy it. */
typedef gboolean (*OptionReader)(const Option *option, const char *value, gpointer field,
                                 GError **error);

struct Option {
    const char *name; /* NULL for a heading in the help */
    char letter;
    const char *argument; /* NULL if it takes none */
    const char *help;
    guint commands; /* a bit for each Command that takes it */
    OptionReader read;
    gsize field;       /* an offset into Arguments */
    guint least, most; /* the range of a number */
    gboolean command_line_only;
    gboolean takes_endpoint; /* its value may hold a password */
    gboolean adds_up;        /* a job file's values are added to, and not replaced */
};

typedef struct {
    Settings settings;
    gboolean wants_help, wants_version;

    GStringChunk *job_strings;    /* the strings of the job file that the settings point to */
    GPtrArray *section_arguments; /* Arguments with the options of the job file's sections */
} Arguments;

extern const Option options[];
extern const guint option_count;

/* Sets the defaults. */
void arguments_init(Arguments *arguments);
void arguments_release(Arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_release)

/* Returns new Arguments for a section of a job file. They are released with `arguments`. */
Arguments *arguments_add_section(Arguments *arguments);

/* Maps an Option to a GPtrArray of the values that it was given. A flag has a NULL for each use. */
typedef GHashTable OptionValues;
OptionValues *option_values_new(void);
GPtrArray *option_values_of(OptionValues *values,
                            const Option *option); /* adds an empty one if needed */

/* Checks `value`, which is NULL for a flag, and stores it in `arguments`. */
gboolean option_read(const Option *option, const char *value, Arguments *arguments, GError **error);
