#!/usr/bin/env bash
# Regenerates every table and figure of both papers in results/. The first call sets up .venv.
#   ./run_all.sh [--profile sample|quick|authors|standard|paper] [--data DIR] [--dry-run] [--help] ...
#   ./run_all.sh --test [pytest options]
set -euo pipefail
project=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=$project/.venv
if [[ $OSTYPE == msys* || $OSTYPE == cygwin* ]]; then
    echo "Error: this does not run on Windows itself; use WSL (wsl --install)." >&2
    exit 2
fi

# Installs the package, unless the same setup.cfg has been installed with the same extras.
install() {
    local stamp=$venv/installed${1:+-$1}
    cmp -s "$project/setup.cfg" "$stamp" && return
    echo "Installing into $venv" >&2
    [[ -x $venv/bin/pip ]] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --editable "$project${1:+[$1]}" >&2
    cp "$project/setup.cfg" "$stamp"
}

case " $* " in
    " --test "*)
        install test
        cd "$project"
        "$venv/bin/ruff" check .
        "$venv/bin/ruff" format --check --quiet .
        "$venv/bin/mypy"
        exec "$venv/bin/pytest" --numprocesses auto --maxprocesses 4 "${@:2}" ;;
    *" --help "* | *" -h "*) install; exec "$venv/bin/issue-framing" tables --help ;;
    *" --scheduler"*) install cluster ;;
    *) install ;;
esac

shared=() previous=
for word; do  # only ARCT has an encoder
    [[ $word == --encoder* || $previous == --encoder ]] || shared+=("$word")
    previous=$word
done

# Each paper states its size and time as it starts, which for the second is too late to decide by.
if [[ " $* " != *" --dry-run "* ]]; then
    later=$("$venv/bin/arct" tables "$@" --dry-run)
    [[ " $* " == *" --json "* ]] || echo "ARCT comes second. ${later##*$'\n'}" >&2
fi

# A failed run (status 1) must not hold up the other paper; bad input (2) or Ctrl-C stops both.
status=0 outputs=()
tables() {
    outputs+=("$("$venv/bin/$1" tables "${@:2}")") || status=$?
    ((status <= 1)) || exit "$status"
}
tables issue-framing ${shared[@]+"${shared[@]}"}
tables arct "$@"
if [[ " $* " == *" --json "* ]]; then
    echo "{\"issue_framing\": ${outputs[0]:-null}, \"arct\": ${outputs[1]:-null}}"
else
    printf '%s\n' "${outputs[@]}"
fi
exit "$status"
