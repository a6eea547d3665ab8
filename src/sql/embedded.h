/* The files of sql-templates/, which the build turns into C. */
#pragma once

typedef struct {
    const char *name; /* postgresql.sql */
    const char *text;
} EmbeddedFile;

/* Ends with a NULL name. */
extern const EmbeddedFile embedded_files[];
