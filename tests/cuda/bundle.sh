#!/usr/bin/env bash
# Usage: bundle.sh ARCHIVE. Uses the bundle from another path, without the checkout or its libraries.
set -euo pipefail

fail() {
    echo "error: $1" >&2
    exit 1
}

[ "$(stat -c %s "$1")" -lt 40000000 ] || fail "the bundle is over 40 MB"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/another place"
tar -C "$scratch/another place" -xf "$1"
top="$scratch/another place/sightline"

# Where a mount namespace is allowed the checkout is hidden. Either way the loader says what it took.
hidden=()
if unshare --map-root-user --mount mount -t tmpfs none "$PWD" 2>/dev/null; then
    hidden=(unshare --map-root-user --mount sh -c 'mount -t tmpfs none "$0" && exec "$@"' "$PWD")
fi
alone() {
    "${hidden[@]}" env -i PATH=/usr/bin:/bin LD_DEBUG=files LD_DEBUG_OUTPUT="$scratch/loaded" "$@"
}

cd "$top"
alone ./test-unit 'golden_networks*'
cd /
alone "$top/sightline" run "$top/tests/data/phantom.png" --accel 2 --quiet --out "$scratch/out"
grep -qF "$top/weights/mri" "$scratch/out/result.json" || fail "the prior was not the bundle's"
loaded="$(sed -n 's/.*calling init: //p' "$scratch"/loaded.* | sort -u)"
grep -qF "$top/lib/libdnnl" <<<"$loaded" || fail "oneDNN was not the bundle's"
if grep -vF "$top" <<<"$loaded" | grep -Ev '/(ld-linux[^/]*|lib(c|m|mvec|dl|rt|pthread|resolv|cu[^/]*|nv[^/]*))\.so'; then
    fail "those libraries came from outside the bundle"
fi

if ! "$top/sightline" info | grep -q '"cuda:0"'; then
    if alone "$top/gpu-check" "$scratch/report" 2>"$scratch/said"; then
        fail "gpu-check passed without a GPU"
    fi
    grep 'needs a GPU: no GPU' "$scratch/said"
fi
echo "the bundle works alone${hidden:+, with the checkout hidden}"
