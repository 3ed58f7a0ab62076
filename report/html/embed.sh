#!/bin/sh
# embed.sh FILE...: prints the files, joined, as the bytes of a C array's initializer.
# Import lines are left out, which turns the page's JavaScript modules into one script.
set -eu
text=$(sed -e '/^import .*;$/d' -e '/^import {$/,/^} from .*;$/d' "$@")
printf '%s\n' "$text" | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
