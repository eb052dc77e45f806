#!/bin/sh
# Installs the build tools that are missing, and says so. With all of them present it does nothing.
# With --python, that includes what the tests need to make a virtual environment. With --browser, it
# includes Node.js and Chromium. CHROMIUM may name a browser that is elsewhere.
set -eu

option=${1:-}

have() { command -v "$1" >/dev/null 2>&1; }

any_exists() {
    for path; do [ -e "$path" ] && return 0; done
    return 1
}

# bindgen needs both the library and clang's own headers, which some systems package apart.
have_libclang() {
    [ -n "${LIBCLANG_PATH:-}" ] && return 0
    [ "$(uname)" = Darwin ] && return 0 # It comes with the compiler.
    any_exists /usr/lib/llvm*/lib*/libclang.so* /usr/lib*/libclang.so* /usr/local/lib/libclang.so* &&
        any_exists /usr/lib/llvm*/lib*/clang/*/include/stddef.h /usr/lib*/clang/*/include/stddef.h \
            /usr/local/lib/clang/*/include/stddef.h
}

lacks_python() {
    [ "$option" = --python ] && ! "${PYTHON:-python3}" -c 'import ensurepip' 2>/dev/null
}

lacks_browser() {
    [ "$option" = --browser ] && [ -z "${CHROMIUM:-}" ] && ! have chromium && ! have chromium-browser
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Sets $packages to the missing ones, given this system's names for a compiler, libclang, Python and npm.
find_missing() {
    packages=
    have c++ || packages="$packages $1"
    have cmake || packages="$packages cmake"
    have_libclang || packages="$packages $2"
    ! lacks_python || packages="$packages $3"
    [ "$option" != --browser ] || have npm || packages="$packages $4"
    ! lacks_browser || packages="$packages chromium"
    [ -z "$packages" ] || echo "Installing the missing build tools:$packages" >&2
    [ -n "$packages" ]
}

if ! have cargo; then
    echo "Rust is not installed. Get it from https://rustup.rs and try again." >&2
    exit 1
fi

# shellcheck disable=SC2086 # $packages is a list.
if have apt-get; then
    if find_missing build-essential libclang-dev python3-venv npm; then
        # One unreachable source fails the update, though the others may have all that we need.
        as_root apt-get update -qq || true
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
    fi
elif have dnf; then
    if find_missing gcc-c++ clang-devel python3 npm; then as_root dnf install -y $packages; fi
elif have pacman; then
    if find_missing gcc clang python npm; then as_root pacman -S --needed --noconfirm $packages; fi
elif have brew; then
    if find_missing gcc llvm python node; then brew install $packages; fi
elif ! { have c++ && have cmake && have_libclang; }; then
    echo "Install a C++ compiler, cmake and libclang (or set LIBCLANG_PATH), and try again." >&2
    exit 1
fi >&2

if have rustup && ! { cargo fmt --version && cargo clippy --version; } >/dev/null 2>&1; then
    echo "Installing rustfmt and clippy" >&2
    rustup component add rustfmt clippy
fi
