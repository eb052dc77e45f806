#!/bin/sh
# Usage: venv.sh FOLDER REQUIREMENTS
# Makes FOLDER a virtual environment with exactly these pinned packages, unless it already is one.
set -eu
folder=$1 requirements=$2 python=${PYTHON:-python3}

# The copy is made last, so an installation that was interrupted is done again.
if cmp -s "$requirements" "$folder/requirements.txt" &&
    "$folder/bin/pytest" --version >/dev/null 2>&1; then
    exit 0
fi

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "The SDK tests need Python 3.11 or later. Install it, or name it: make PYTHON=python3.12" >&2
    exit 1
fi
echo "Installing $requirements into $folder" >&2
"$python" -m venv --clear "$folder"
"$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r "$requirements"
cp "$requirements" "$folder/requirements.txt"
