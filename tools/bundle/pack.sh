#!/usr/bin/env bash
# Usage: pack.sh BUILD ARCHIVE. Packs the programs with every library but glibc's and NVIDIA's.
set -euo pipefail

build="$1" archive="$2"
stage="$(mktemp -d)"
trap 'rm -rf "$stage" "$archive.partial"' EXIT
top="$stage/sightline"
mkdir -p "$top/lib"

cp "$build"/{sightline,libsightline.so,libsightline-cuda.so,test-operations,test-unit} "$top"
strip --strip-debug "$top"/{sightline,libsightline.so,test-operations,test-unit}
cp tools/bundle/{activate,gpu-check} README.md "$top"
cp -r --parents weights docs tests/golden tests/data bench/data bench/*.py "$top"

ldd "$build"/{test-unit,libsightline-cuda.so} | awk '$2 == "=>" { print $1, $3 }' |
    grep -Ev '^lib(c|m|mvec|dl|rt|pthread)\.so|^lib(cu|nv)' |
    while read -r name path; do
        [ -e "$top/lib/$name" ] || cp -L "$path" "$top/lib/$name"
    done
# Some packages keep debugging data, or give one library several names.
for library in "$top"/lib/*; do
    if [[ "$(readelf -S "$library")" == *.debug_info* ]]; then strip --strip-debug "$library"; fi
    for other in "$top"/lib/*; do
        if [[ "$other" < "$library" && ! -L "$other" ]] && cmp -s "$other" "$library"; then
            ln -sf "$(basename "$other")" "$library"
        fi
    done
done

tar -C "$stage" --owner=0 --group=0 -c sightline | xz --threads=0 --x86 --lzma2=preset=4 >"$archive.partial"
mv "$archive.partial" "$archive"
echo "$archive: $(($(stat -c %s "$archive") / 1000000)) MB"
