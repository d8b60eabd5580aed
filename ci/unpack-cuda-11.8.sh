#!/usr/bin/env bash
# Makes a CUDA 11.8 toolkit, laid out as NVIDIA's installer does it, from Debian 12's packages.
#
#   ci/unpack-cuda-11.8.sh FOLDER [PACKAGES]      Then pass --toolkit FOLDER.
#
# PACKAGES is a folder that has the .deb files. Without it apt downloads them (870 MB), and must have
# Debian 12's non-free among its sources. Needs dpkg and micromamba, and no root.
set -euo pipefail

mkdir -- "${1:?name a folder that does not exist}"
toolkit=$(realpath -- "$1")
work=$(mktemp -d -p "$toolkit")
trap 'rm -rf "$work"' EXIT

names=(nvidia-cuda-toolkit nvidia-cuda-dev libcudart11.0 libnvvm4 libthrust-dev libcub-dev libcu++-dev)
packages=${2:-$work}
[ $# -gt 1 ] || (cd "$work" && apt-get download "${names[@]}")
for name in "${names[@]}"; do dpkg --extract "$packages/$name"_*.deb "$work"; done

cd "$toolkit"
private=$work/usr/lib/nvidia-cuda-toolkit
libraries=$work/usr/lib/x86_64-linux-gnu
mkdir -p bin lib64/stubs nvvm/bin nvvm/lib64 lib/nvidia-cuda-toolkit/bin
mv "$work/usr/include" .
mv "$work"/usr/bin/{bin2c,cudafe++,cuobjdump,fatbinary,nvdisasm,nvlink,nvprune,ptxas} "$private"/bin/{nvcc,crt} bin
mv "$private/bin/cicc" nvvm/bin
mv "$private/libdevice" nvvm
mv "$libraries"/libnvvm.so* nvvm/lib64
mv "$libraries"/lib{cudart,cudadevrt,culibos}* lib64
mv "$libraries/stubs/libcuda.so" lib64/stubs
cat >bin/nvcc.profile <<'END'
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
END

# Its nvcc refuses gcc 12. linkpit looks for a toolkit's own compiler where Debian has it.
micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$toolkit/gcc" \
    gxx_impl_linux-64=11.4.0 sysroot_linux-64=2.28
ln -s ../../../gcc/bin/x86_64-conda-linux-gnu-g++ lib/nvidia-cuda-toolkit/bin/g++
bin/nvcc --version | grep 'release 11\.8'
