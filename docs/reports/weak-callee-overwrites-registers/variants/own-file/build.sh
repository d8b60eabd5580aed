#!/bin/sh
# Builds src/ in build/. CUDA_HOME names another toolkit, and CXX another compiler.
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
missed() {
    if [ "$2" = "$1/lib" ] && [ ! -e "$1/lib64" ] && grep -qs 'lib.(_TARGET_SIZE_)' "$1/bin/nvcc.profile"; then
        echo "-L$2"
    fi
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
CUDA_MISSED=$(missed "$CUDA_HOME" "$CUDA_LIB")
CXX=${CXX:-$(either "${LINKPIT_INSTALL_DIR:-${LINKPIT_CACHE:-${XDG_CACHE_HOME:-${HOME-}/.cache}/linkpit}/toolkits}"/gcc-12.4.0/1a2ce124825/bin/x86_64-conda-linux-gnu-g++ c++)}

export LC_ALL=C
unset NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS CFLAGS CXXFLAGS CUDAFLAGS LDFLAGS
unset CPATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH CMAKE_BUILD_TYPE CMAKE_GENERATOR
rm -rf build
cp -R src build
cd build

"$CUDA_HOME"/bin/nvcc -ccbin "$CXX" -rdc=true -arch=sm_90 -Xcompiler=-fPIC -I. -L. ${CUDA_MISSED:+"$CUDA_MISSED"} -Xlinker=-rpath-link=.:"$CUDA_LIB" main.cu weak.cu strong.cu -o app
