#!/usr/bin/env bash
# Install the committed project from a wheel and from its git URL into a new venv for each given interpreter, and run
# the README's snippet there: outside the checkout and, where the system allows it, with no network.
#
#     tools/check_install.sh python3.14 python3.15
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
working_directory=$(mktemp -d)
trap 'rm -rf "$working_directory"' EXIT
cd "$working_directory"

offline=()
if unshare --net true 2>/dev/null; then offline=(unshare --net); else echo "The network cannot be disabled here."; fi

git clone --quiet "$checkout" clone
awk '/^```python/ { copying = 1; next } copying && /^```/ { exit } copying' clone/README.md > snippet.py

for interpreter in "${@:-python3}"; do
    "$interpreter" -m venv --clear venv
    venv/bin/pip wheel --quiet --no-deps --wheel-dir wheels ./clone
    for source in wheels/*.whl "git+file://$checkout"; do
        echo "== $(venv/bin/python --version): $source"
        venv/bin/pip install --quiet "$source"
        OMP_NUM_THREADS=1 "${offline[@]}" venv/bin/python snippet.py
        "${offline[@]}" venv/bin/dialog-bench play expert --seed 1
        venv/bin/pip uninstall --quiet --yes dialog-envs
        rm -rf venv/lib/*/site-packages/{dialog_common,dialog_envs,reward_wrappers,dialog_bench}  # compile caches
    done
done
