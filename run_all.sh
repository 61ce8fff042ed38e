#!/usr/bin/env bash
# Regenerates the tables and figures of both papers. See ./run_all.sh --help.
set -euo pipefail
project=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
venv=$project/.venv

usage() {
    cat <<'END'
Usage: ./run_all.sh [OPTIONS]
       ./run_all.sh --test [PYTEST OPTIONS]

Regenerate the tables and figures of both papers, and write results/report.html.
The first call installs this project into .venv. Each call then downloads the
data that is missing and trains the runs that have no record yet, so you can
interrupt it and call it again.

What to make:
  --only NAME       Make just this table or figure, with just the runs and
                    downloads that it needs. NAME is the stem of its file, such
                    as framing-table-5 or arct-table-2. May be given several
                    times. Default: all of them.
  --profile NAME    Choose how much to train. Default: authors if the ARCT
                    authors' files can be had, and else quick.
                      sample    made-up data, to see that everything works
                      quick     small models, with 3 seeds
                      authors   the ARCT authors' own vectors and encoders
                      standard  most experiments, with 5 or 10 seeds
                      paper     every experiment, with 200 seeds
  --dry-run         List the runs and downloads that are left, with a rough
                    time, and do none of them.
  --no-training     Read the data, but show only the runs that are finished.
  --records PATH    Make the tables from a results folder or an archive of
                    records alone, with no data, network or training. Ours are
                    in docs/records.tar.xz.

Where and how:
  --data FOLDER     Read the data from this folder. Default: download it into
                    ~/.cache/framing-arct.
  --out FOLDER      Write the results to this folder. Default: results.
  --jobs N          Train this many runs at once. Default: one for each core.
  --scheduler ADDRESS
                    Train on this Dask cluster. Default: on this machine.
  --json            Print one JSON object, with an entry for each paper.

Other:
  --test            Run ruff, mypy and the tests instead. It must come first.
  -h, --help        Show this text.

Any other option goes to `issue-framing tables` and `arct tables`, which this
script calls in that order. `.venv/bin/arct tables --help` lists them all.

Installing:
  DyNet needs Python 3.10 to 3.14. The script takes python3, unless you name
  another:
      PYTHON=python3.12 ./run_all.sh
  It installs the newest libraries. For the versions that produced our published
  numbers, which constraints.txt lists, use:
      PIP_CONSTRAINT=constraints.txt ./run_all.sh
  Both apply when .venv is made, so delete .venv first if you already have one.

The exit status is 0 when all is done, 1 if a run failed, and 2 for bad input.
END
}

fail() {
    echo "Error: $*" >&2
    exit 2
}

# Prints the version of a Python, such as 3.12, or nothing if it does not run.
version_of() {
    "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || true
}

# DyNet has wheels for these versions only.
is_supported() {
    [[ $1 == 3.1[0-4] ]]
}

# Tells whether .venv can be installed into. One that the user made by hand is kept if it works.
venv_is_usable() {
    [[ -x $venv/bin/python && ! -e $venv/unfinished ]] || return 1
    local stamp version
    for stamp in "$venv"/installed*; do
        [[ -e $stamp ]] && return 0
    done
    version=$(version_of "$venv/bin/python")
    is_supported "$version" || return 1
    [[ -z ${PYTHON:-} || $(version_of "$PYTHON") == "$version" ]] || return 1
    "$venv/bin/python" -m pip --version >/dev/null 2>&1
}

make_venv() {
    local python=${PYTHON:-python3} version
    local advice="Install one, and name it like this: PYTHON=python3.12 ./run_all.sh"
    version=$(version_of "$python")
    [[ $version ]] || fail "$python does not run, and DyNet needs Python 3.10 to 3.14. $advice"
    is_supported "$version" ||
        fail "$python is Python $version, but DyNet needs 3.10 to 3.14. $advice"
    if [[ -e $venv ]]; then
        echo "$venv was never finished or has another Python, so it is made again." >&2
        rm -rf "$venv"
        hash -r # in case python3 was found in it
    fi
    mkdir "$venv"
    touch "$venv/unfinished"
    "$python" -m venv "$venv" >&2 ||
        fail "$python cannot make an environment. On Debian and Ubuntu, install python3-venv."
}

# Installs the package with the given extra, unless that was done for the same setup.cfg.
install() {
    local stamp=$venv/installed${1:+-$1}
    venv_is_usable || make_venv
    cmp -s "$project/setup.cfg" "$stamp" && return
    echo "Installing into $venv" >&2
    "$venv/bin/python" -m pip install --quiet --editable "$project${1:+[$1]}" >&2 ||
        fail "pip could not install into $venv, for the reason above. Call this again to retry."
    cp "$project/setup.cfg" "$stamp"
    rm -f "$venv/unfinished"
}

if [[ $OSTYPE == msys* || $OSTYPE == cygwin* ]]; then
    fail "this does not run on Windows itself; use WSL (wsl --install)."
fi

if [[ ${1:-} == --test ]]; then
    install test
    cd "$project"
    "$venv/bin/ruff" check .
    "$venv/bin/ruff" format --check --quiet .
    "$venv/bin/mypy"
    exec "$venv/bin/pytest" --numprocesses auto --maxprocesses 4 "${@:2}"
fi

# Sort the options by the paper that they are for.
framing=(tables) arct=(tables)
framing_is_named=false arct_is_named=false as_json=false trains=true extra=
while (($#)); do
    case $1 in
        -h | --help)
            usage
            exit ;;
        --only | --only=*)
            if [[ $1 == --only ]]; then
                (($# > 1)) || fail "--only needs a name, such as framing-table-5 or arct-table-2."
                shift
            fi
            name=${1#--only=}
            case $name in
                framing-*) framing+=(--only "$name") framing_is_named=true ;;
                arct-*) arct+=(--only "$name") arct_is_named=true ;;
                *) fail "--only '$name': a name begins with framing- or arct-, as in arct-table-2." ;;
            esac ;;
        --encoder) # Only ARCT has an encoder.
            (($# > 1)) || fail "--encoder needs a file."
            arct+=("$1" "$2")
            shift ;;
        --encoder=*) arct+=("$1") ;;
        --test) fail "--test must be the first option." ;;
        *)
            framing+=("$1") arct+=("$1")
            case $1 in
                --json) as_json=true ;;
                --dry-run | --no-training | --records | --records=*) trains=false ;;
                --scheduler | --scheduler=*) extra=cluster ;;
            esac ;;
    esac
    shift
done
runs_framing=true runs_arct=true
if $framing_is_named || $arct_is_named; then
    runs_framing=$framing_is_named runs_arct=$arct_is_named
fi

install "$extra"

# Each paper states its size and time as it starts, which for the second is too late to decide by.
if $trains && $runs_framing && $runs_arct; then
    plan=$("$venv/bin/arct" "${arct[@]}" --dry-run)
    $as_json || echo "ARCT comes second. ${plan##*$'\n'}" >&2
fi

# A failed run (status 1) must not hold up the other paper; bad input (2) or Ctrl-C stops both.
status=0 framing_output='' arct_output=''
if $runs_framing; then
    framing_output=$("$venv/bin/issue-framing" "${framing[@]}") || status=$?
    ((status <= 1)) || exit "$status"
fi
if $runs_arct; then
    arct_output=$("$venv/bin/arct" "${arct[@]}") || status=$?
    ((status <= 1)) || exit "$status"
fi

if $as_json; then
    echo "{\"issue_framing\": ${framing_output:-null}, \"arct\": ${arct_output:-null}}"
else
    for output in "$framing_output" "$arct_output"; do
        [[ -z $output ]] || printf '%s\n' "$output"
    done
fi
exit "$status"
