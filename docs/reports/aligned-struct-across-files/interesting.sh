#!/bin/sh
# Succeeds if the sources in the current folder, in place of those in src/, still show the mistake.
# To reduce main.cu token by token: cd src && cvise ../interesting.sh main.cu
set -eu
unset CDPATH
bug=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Builds and runs the variant in the folder $1, with the edits to the files that it shares.
try() {
    rm -rf "$work/try"
    mkdir "$work/try"
    cp -R "$bug/$1/src" "$bug/$1/build.sh" "$bug/$1/run.sh" "$work/try"
    (cd "$work/try/src" && find . -type f) | while IFS= read -r file; do
        if [ -f "$file" ] && ! grep -qxF -e "$file" "$work/own"; then cp "$file" "$work/try/src/$file"; fi
    done
    built=0 status=0
    sh "$work/try/build.sh" >"$work/log" 2>&1 || built=$?
    if [ "$built" -eq 0 ]; then
        sh "$work/try/run.sh" >"$work/out" 2>"$work/log" || status=$?
        cat "$work/out" >>"$work/log"
    fi
}
says() { grep -qF -e "$1" "$work/log"; }
prints() { grep -qxF -e "$1" "$work/out"; }

: >"$work/own"
try .
{ [ "$built" -eq 0 ] && { [ "$status" -lt 124 ] || [ "$status" -gt 192 ]; } && ! says 'linkpit: error' && { says 'linkpit: wrong'; }; } || exit 1

printf '%s\n' '' >"$work/own"
try variants/by-reference
[ "$built" -eq 0 ] && [ "$status" -eq 0 ] && says 'linkpit: right' || exit 1
