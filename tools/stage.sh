#!/usr/bin/env bash
# Usage: stage.sh BUILD FOLDER [PROGRAM...]. Copies the program, its library, the CUDA module and the
# weights, with every library that they and those other programs need but glibc's and NVIDIA's.
set -euo pipefail

build="$1" top="$2"
shift 2
mkdir -p "$top/lib"
cp -r weights "$top"
for name in sightline libsightline.so.0 "$@"; do strip --strip-debug -o "$top/$name" "$build/$name"; done
[ ! -e "$build/libsightline-cuda.so" ] ||
    strip --strip-unneeded -o "$top/libsightline-cuda.so" "$build/libsightline-cuda.so"

ldd "$build/libsightline.so.0" "${@/#/$build/}" | awk '$2 == "=>" { print $1, $3 }' | sort -u |
    grep -Ev '^lib(c|m|mvec|dl|rt|pthread|resolv)\.so|^lib(cu[bdfs]|nv)' |
    while read -r name path; do
        install "$path" "$top/lib/$name"
        # Some packages keep symbol tables or debugging data.
        if [[ "$(readelf -S "$path")" == *.symtab* ]]; then strip --strip-unneeded "$top/lib/$name"; fi
    done
chmod -R a+rX "$top"
