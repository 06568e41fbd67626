#!/usr/bin/env bash
# Finds or installs the C libraries, and prints the make variables that reach them.
#
# Usage: tools/setup.sh FOLDER. It takes the first route that works: libraries that the compiler
# already finds; conda-forge's, installed into FOLDER, which needs no root; Debian's, by apt.
# SETUP=conda or SETUP=apt names the route.
set -euo pipefail

prefix="$(realpath -m "$1")"
libraries="-ldnnl -lfftw3f -llapacke -lopenblas -ljansson -lpng -lcrypto -lhdf5 -lexpat"
# HDF5 links curl, which we never call. Later builds of it bring in 35 MB of ICU.
conda_packages=(onednn fftw liblapacke openblas 'libopenblas=*=*openmp*' 'jansson>=2.14' libpng zlib
    openssl 'hdf5=1.14.*=nompi*' 'libcurl<8.19' expat cmocka)
apt_packages=(libdnnl-dev libfftw3-dev liblapacke-dev libopenblas-openmp-dev libjansson-dev
    libpng-dev libssl-dev libhdf5-dev libexpat1-dev libcmocka-dev)

# Succeeds if a program that uses every library builds with these flags, and starts.
works() {
    local scratch status=0
    scratch="$(mktemp -d)"
    cat >"$scratch/probe.c" <<'PROBE'
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cblas.h>
#include <cmocka.h>
#include <dnnl.h>
#include <expat.h>
#include <fftw3.h>
#include <hdf5.h>
#include <jansson.h>
#include <lapacke.h>
#include <openssl/evp.h>
#include <png.h>
#if DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR < 206 || JANSSON_VERSION_HEX < 0x020e00
#error "oneDNN 2.6 and Jansson 2.14 are the oldest that work"
#endif
int main(void) { return !dnnl_version(); }
PROBE
    # shellcheck disable=SC2086
    { ${CC:-cc} -fopenmp "$scratch/probe.c" -o "$scratch/probe" "$@" $libraries -lcmocka &&
        "$scratch/probe"; } 2>"$scratch/log" || status=1
    last_log="$(cat "$scratch/log")"
    rm -rf "$scratch"
    return $status
}

found() {
    printf 'DEPS_CFLAGS := %s\nDEPS_LDFLAGS := %s\nDEPS_LIBS := %s\n' "$1" "$2" "$libraries"
    exit 0
}

try_system() {
    if works; then found "" ""; fi
    # Debian keeps HDF5 in folders of its own.
    local compile="-isystem /usr/include/hdf5/serial" link
    link="-L/usr/lib/$(${CC:-cc} -dumpmachine)/hdf5/serial"
    # shellcheck disable=SC2086
    if works $compile $link; then found "$compile" "$link"; fi
}

try_prefix() {
    local compile="-isystem $prefix/include"
    local link="-L$prefix/lib -Wl,-rpath,$prefix/lib -Wl,-rpath-link,$prefix/lib -Wl,--disable-new-dtags"
    # shellcheck disable=SC2086
    if [ -d "$prefix/include" ] && works $compile $link; then found "$compile" "$link"; fi
}

install_conda() {
    local tool
    tool="$(type -P micromamba mamba conda | head -n 1 || true)"
    [ -n "$tool" ] || return 0
    echo "Installing the libraries from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    "$tool" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "${conda_packages[@]}" >&2 || return 0
    try_prefix
}

install_apt() {
    local root=()
    command -v apt-get >/dev/null || return 0
    [ "$(id -u)" = 0 ] || root=(sudo)
    echo "Installing the libraries with apt" >&2
    "${root[@]}" apt-get update -qq >&2 || return 0
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${apt_packages[@]}" >&2 ||
        return 0
    try_system
}

route="${SETUP:-any}"
last_log=""
[ "$route" = conda ] || try_system
[ "$route" = apt ] || { try_prefix && install_conda; }
[ "$route" = conda ] || install_apt
{
    echo "$last_log"
    echo "error: the libraries are missing. Put micromamba, mamba or conda on the PATH, or install:"
    echo "  ${apt_packages[*]}"
} >&2
exit 1
