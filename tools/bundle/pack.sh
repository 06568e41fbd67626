#!/usr/bin/env bash
# Usage: pack.sh BUILD ARCHIVE. Packs the programs with every library but glibc's and NVIDIA's.
set -euo pipefail

build="$1" archive="$2"
stage="$(mktemp -d)"
trap 'rm -rf "$stage" "$archive.partial"' EXIT
top="$stage/sightline"

tools/stage.sh "$build" "$top" test-operations test-unit bench-worker
cp tools/bundle/{activate,gpu-check} README.md LICENSE "$top"
cp -r --parents docs/*.md tests/golden/*/ tests/golden/*.safetensors tests/data bench/data/{*.png,*.md} bench/*.py bench/peer/*.py "$top"
rm "$top"/tests/golden/*/*.pkl

# Some packages give one library several names.
for library in "$top"/lib/*; do
    for other in "$top"/lib/*; do
        if [[ "$other" < "$library" && ! -L "$other" ]] && cmp -s "$other" "$library"; then
            ln -sf "$(basename "$other")" "$library"
        fi
    done
done

tar -C "$stage" --owner=0 --group=0 -c sightline | xz --threads=0 --x86 --lzma2=preset=6 >"$archive.partial"
mv "$archive.partial" "$archive"
echo "$archive: $(($(stat -c %s "$archive") / 1000000)) MB"
