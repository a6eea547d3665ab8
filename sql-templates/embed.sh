#!/bin/sh
# Prints the C source that holds the given template files: see src/sql/embedded.h.
set -eu

echo '#include "sql/embedded.h"'
echo 'const EmbeddedFile embedded_files[] = {'
for file in "$@"; do
    echo "{\"$(basename "$file")\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '{0, 0}};'
