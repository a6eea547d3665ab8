/* The template language.
 *
 *   ${name}           a variable, or another template
 *   $[ a $| b $]      the first alternative in which no variable is unset or empty, or nothing
 *   ${?name} ${!name} nothing; but the alternative needs `name` to be set, or not to be
 *
 * A variable's value is inserted as it is, and never expanded. Any other $ stands for itself. */
#pragma once

#include <glib.h>

/* Gives the value of `name`, or NULL. Sets `*is_template` if that is to be expanded in turn. */
typedef const char *(*TemplateLookup)(const char *name, gboolean *is_template, gconstpointer data);

/* Returns NULL, or what is wrong with the text's syntax. */
const char *template_check(const char *text);

/* Appends the expansion of a text that passed the check. FALSE if a variable outside any
 * alternative is unset, or if templates include each other without end. */
gboolean template_expand(const char *text, TemplateLookup lookup, gconstpointer data, GString *out);
