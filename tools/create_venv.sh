#!/bin/sh
# Create .venv with the Python version in .python-version, whatever `python3` is.
# PYTHON selects the interpreter. TORCH_BACKEND is a value of uv's --torch-backend, or "default" for pip's own choice.
set -eu
cd "$(dirname "$0")/.."
version=$(cat .python-version)
scratch_directory=$(mktemp -d)
trap 'rm -rf "$scratch_directory"' EXIT

exit_with_error() {
    echo "Error: $*" >&2
    exit 1
}

has_required_version() {
    [ "$("$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null)" = "$version" ]
}

# Run uv, from a temporary installation if it is not on PATH. Outside the checkout, pyenv ignores .python-version.
run_uv() {
    if command -v uv >/dev/null; then
        uv "$@"
        return
    fi
    [ -x "$scratch_directory/bin/uv" ] ||
        (cd / && "${interpreter:-python3}" -m venv "$scratch_directory" &&
            "$scratch_directory/bin/python" -m pip install --quiet uv) >&2 || return
    "$scratch_directory/bin/uv" "$@"
}

find_interpreter() {
    for candidate in "python$version" python3 python; do
        if has_required_version "$candidate"; then
            "$candidate" -c 'import sys; print(sys.executable)'
            return
        fi
    done
    echo "Python $version is not on PATH; obtaining it with uv." >&2
    run_uv python find --system "$version" 2>/dev/null ||
        { run_uv python install --no-bin "$version" >&2 && run_uv python find --system "$version"; }
}

if [ -e .venv/pyvenv.cfg ]; then
    has_required_version .venv/bin/python ||
        exit_with_error ".venv does not run Python $version. Delete .venv, and run make again."
else
    if [ -n "${PYTHON:-}" ]; then
        has_required_version "$PYTHON" || exit_with_error "PYTHON=$PYTHON is not Python $version."
        interpreter=$PYTHON
    else
        interpreter=$(find_interpreter) || exit_with_error "Python $version was not found and could not be" \
            "downloaded. Install it (for example with pyenv, conda or your system's package manager), then run" \
            "make again, or run: make PYTHON=/path/to/python$version"
    fi
    if ! "$interpreter" -m venv .venv; then
        rm -f .venv/pyvenv.cfg
        exit_with_error "$interpreter cannot create a virtual environment. On Debian, install python$version-venv."
    fi
fi

# The default torch build for Linux depends on several gigabytes of CUDA libraries. The CPU build has its own index.
default_backend=default
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then default_backend=cpu; fi
backend=${TORCH_BACKEND:-$default_backend}
interpreter=$PWD/.venv/bin/python
if [ "$backend" != default ] && ! "$interpreter" -m pip show --quiet torch 2>/dev/null; then
    echo "Installing the $backend build of torch."
    run_uv pip install --quiet --python "$interpreter" --torch-backend "$backend" torch 2>"$scratch_directory/log" ||
        echo "The $backend build is not available ($(grep -v -m 1 '^WARNING' "$scratch_directory/log"));" \
            "using the default build."
fi
