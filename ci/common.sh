# shellcheck shell=bash
# Shared by the scripts in this folder, which run from the top of the repository.

target=${CARGO_TARGET_DIR:-$PWD/target}

# make_venv FOLDER REQUIREMENTS: builds it once for each state of the requirements.
make_venv() {
  if ! cmp -s "$2" "$1/requirements.txt" || ! "$1/bin/python" -c '' 2>/dev/null; then
    python3 -m venv --clear "$1"
    "$1/bin/python" -m pip install -q --disable-pip-version-check -r "$2"
    cp "$2" "$1/requirements.txt"
  fi
}

# need PROGRAM...: puts each on PATH, from conda-forge if it is not there yet.
need() {
  local program
  for program in "$@"; do
    PATH=$PATH:$target/tools/$program/bin
    if command -v "$program" >/dev/null; then
      continue
    elif command -v micromamba >/dev/null; then
      micromamba create -q -y -p "$target/tools/$program" --override-channels -c conda-forge "$program"
    else
      echo "$0 needs $program: install it, or install micromamba so that it can be fetched" >&2
      return 2
    fi
  done
}
