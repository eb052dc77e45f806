#!/bin/sh
# Checks what the crates bring into an application. Tests cannot see that: the workspace shares one set of features.
set -eu

refuse() {
    tree=$(cargo tree --locked --package "$1" --edges "${4:-normal,build}" --prefix none --format '{p} {f}')
    if echo "$tree" | grep -E "$2"; then
        echo "$1 must not $3" >&2
        exit 1
    fi
}

refuse molde-grammar '^(cc|cmake|bindgen) ' "need a C or C++ toolchain"
for package in molde-grammar-python molde-engine molde-batch molde-server molde-models; do
    refuse "$package" '^llama-cpp' "need llama.cpp, even for its tests" normal,build,dev
done
refuse molde '^serde_json .*arbitrary_precision' "turn on serde_json's arbitrary_precision"
