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
{ [ "$built" -eq 0 ] && { { says 'an illegal memory access was encountered' || says cudaErrorIllegalAddress; } || grep -qE 'linkpit: error .* 700 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'hardware stack error' || says cudaErrorHardwareStackError; } || grep -qE 'linkpit: error .* 714 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'an illegal instruction was encountered' || says cudaErrorIllegalInstruction; } || grep -qE 'linkpit: error .* 715 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'misaligned address' || says cudaErrorMisalignedAddress; } || grep -qE 'linkpit: error .* 716 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'invalid program counter' || says cudaErrorInvalidPc; } || grep -qE 'linkpit: error .* 718 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'unspecified launch failure' || says cudaErrorLaunchFailure; } || grep -qE 'linkpit: error .* 719 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'an illegal memory access was encountered' || says CUDA_ERROR_ILLEGAL_ADDRESS; } || grep -qE 'linkpit: error .* 700 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'hardware stack error' || says CUDA_ERROR_HARDWARE_STACK_ERROR; } || grep -qE 'linkpit: error .* 714 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'an illegal instruction was encountered' || says CUDA_ERROR_ILLEGAL_INSTRUCTION; } || grep -qE 'linkpit: error .* 715 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'misaligned address' || says CUDA_ERROR_MISALIGNED_ADDRESS; } || grep -qE 'linkpit: error .* 716 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'invalid program counter' || says CUDA_ERROR_INVALID_PC; } || grep -qE 'linkpit: error .* 718 at ' "$work/log"; }; } ||
    { [ "$built" -eq 0 ] && { { says 'unspecified launch failure' || says CUDA_ERROR_LAUNCH_FAILED; } || grep -qE 'linkpit: error .* 719 at ' "$work/log"; }; } || exit 1

printf '%s\n' '' >"$work/own"
try variants/linked-first
[ "$built" -eq 0 ] && [ "$status" -eq 0 ] && says 'linkpit: right' || exit 1
