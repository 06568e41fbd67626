#!/usr/bin/env bash
# Usage: old-node.sh ARCHIVE GLIBC TOOLS. Checks that a bundle needs no more than that glibc and CUDA
# 12. TOOLS is the conda environment that built it, whose glibc then runs it.
set -euo pipefail

fail() {
    echo "error: $1" >&2
    exit 1
}

scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
tar -C "$scratch" -xf "$1"
top="$scratch/sightline" glibc="$2" system="$3/x86_64-conda-linux-gnu/sysroot/lib64"

for file in "$top"/{sightline,test-*,bench-worker,*.so*,lib/*}; do
    newest="$({ echo "$glibc" && readelf -V "$file" | sed -n 's/.*Name: GLIBC_\([^ ]*\).*/\1/p'; } | sort -V | tail -n 1)"
    [ "$newest" = "$glibc" ] || fail "${file#"$top/"} needs glibc $newest"
done
needed="$(readelf -d "$top/libsightline-cuda.so" | grep -Eo '\[libcu[^]]*' | tr -d [ | LC_ALL=C sort | xargs)"
[ "$needed" = "libcublas.so.12 libcudart.so.12 libcudnn.so.9 libcufft.so.11 libcusolver.so.11" ] ||
    fail "the GPU backend needs $needed"

old=("$system/ld-linux-x86-64.so.2" --library-path "$system:$top/lib")
"${old[@]}" "$top/sightline" run "$top/tests/data/phantom.png" --accel 2 --device cpu --quiet --out "$scratch/out"
if LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 "${old[@]}" "$top/libsightline-cuda.so" 2>&1 |
    grep -E 'undefined symbol|not found'; then
    fail "the GPU backend does not link under glibc $glibc"
fi
echo "$1 runs on glibc $glibc, and needs $needed"
