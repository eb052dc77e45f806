#!/bin/sh
# Usage: torch-venv.sh FOLDER REQUIREMENTS...
# Makes FOLDER an environment with torch and these pinned packages, unless it already is one.
set -eu
folder=$1
shift

# The copy is made last, so an installation that was interrupted is done again.
if cat "$@" | cmp -s - "$folder/requirements.txt"; then exit 0; fi

echo "Installing torch and $* into $folder" >&2
rm -rf "$folder"
# PyPI's torch comes with several GB of CUDA, which conda-forge's build for the CPU does without.
if command -v micromamba >/dev/null 2>&1; then
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge python=3.11 pip pytorch-cpu=2.13
else
    "${PYTHON:-python3}" -m venv "$folder"
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check torch
fi
for requirements; do
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r "$requirements"
done
cat "$@" >"$folder/requirements.txt"
