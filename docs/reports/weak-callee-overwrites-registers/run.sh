#!/bin/sh
# Runs what build.sh built.
set -eu
unset CDPATH
cd "$(dirname "$0")"

either() { if [ -e "$1" ]; then echo "$1"; else echo "$2"; fi; }
libraries() {
    for folder in "$1"/targets/*/lib "$1/lib64" "$1/lib" "$1/lib/$(uname -m)-linux-gnu"; do
        if [ -e "$folder/libcudart_static.a" ]; then echo "$folder" && return; fi
    done
    echo "There is no CUDA toolkit in $1: set $2." >&2
    return 1
}
toolkit() {
    on_path=$(readlink -f "$(command -v nvcc)" 2>/dev/null) || on_path=
    set -- "$1" "${2:-${on_path%/bin/nvcc}}"
    IFS=:
    # shellcheck disable=SC2086
    for place in ${LINKPIT_TOOLKIT_PATH-} "${CUDA_PATH-}" "${on_path%/bin/nvcc}" "${CONDA_PREFIX-}" \
        "${VIRTUAL_ENV-}"/lib/python*/site-packages /usr/local/cuda* /opt/cuda* "${LINKPIT_INSTALL_DIR:-${LINKPIT_CACHE:-${XDG_CACHE_HOME:-${HOME-}/.cache}/linkpit}/toolkits}"/cuda-*/*; do
        for root in "$place" "$place"/nvidia/*; do
            case $("$root/bin/nvcc" --version 2>/dev/null) in *"V$1"*) echo "$root" && return ;; esac
        done
    done
    echo "${2:-/usr/local/cuda}"
}
CUDA_HOME=${CUDA_HOME:-$(either "${LINKPIT_INSTALL_DIR:-${LINKPIT_CACHE:-${XDG_CACHE_HOME:-${HOME-}/.cache}/linkpit}/toolkits}"/cuda-12.4/1a2ce12457d "$(toolkit 12.4.131 '')")}
CUDA_LIB=$(libraries "$CUDA_HOME" CUDA_HOME)

export LC_ALL=C CUDA_CACHE_DISABLE=1
unset LD_PRELOAD CUDA_MODULE_LOADING CUDA_FORCE_PTX_JIT CUDA_DISABLE_PTX_JIT
cd build

timeout 10 env LD_LIBRARY_PATH=.:"$CUDA_LIB""${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" ./app
