# shellcheck shell=bash
# What the scripts share. They source it from the root of the checkout.

CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR

# Makes a folder, $scratch, that is removed when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}

# debian PROGRAM PACKAGE: installs the package if the program is missing.
debian() {
  if ! command -v "$1" >/dev/null; then
    apt-get update -qq
    apt-get install -y -qq "$2"
  fi
}

# Builds the binary and the examples. With --examples, dependencies have the features that the tests gave them.
build_programs() {
  cargo build --locked --workspace --all-features --bin flowgraph --examples
}

# write_shared FOLDER: cargo builds a dependency again whenever its version, features or profile differ. This gives the
# project in FOLDER our lock file and profile, and writes the empty package FOLDER/flowgraph-shared, which asks for every
# feature that the workspace asks for. Whatever is built together with that package reuses our dependencies.
write_shared() {
  mkdir -p "$1/.cargo" "$1/flowgraph-shared/src"
  cp Cargo.lock "$1"
  awk '/^\[/ { wanted = /^\[profile\.dev/ } wanted' Cargo.toml >"$1/.cargo/config.toml"
  touch "$1/flowgraph-shared/src/lib.rs"
  .ci/shared_manifest.py >"$1/flowgraph-shared/Cargo.toml"
}

# share_with FOLDER: makes the package in FOLDER reuse our dependencies, when cargo runs in that folder.
share_with() {
  write_shared "$1"
  printf '\n[dependencies.flowgraph-shared]\npath = "flowgraph-shared"\n' >>"$1/Cargo.toml"
}

# mirror FOLDER [MEMBER...]: makes FOLDER a workspace of links to our published crates, flowgraph-shared and the members.
mirror() {
  local folder=$1
  shift
  ln -s "$PWD"/{flowgraph*,extensions,clippy.toml} "$folder"
  local members
  members=$(.ci/crates.py | awk '{ printf "\"%s\", ", $2 }')$(printf '"%s", ' flowgraph-shared "$@")
  {
    printf '[workspace]\nresolver = "3"\nmembers = [%s]\n\n' "$members"
    sed -n '/^\[workspace\.package\]/,$p' Cargo.toml
  } >"$folder/Cargo.toml"
  write_shared "$folder"
}

clock() { printf '%3d:%02d' $(($1 / 60)) $(($1 % 60)); }

# run_stages "STAGE..." [WANTED...]: runs the function stage_NAME of each wanted stage, or of all, and prints their times.
# A stage that fails does not stop the others.
run_stages() {
  local all
  read -ra all <<<"$1"
  shift
  (($#)) || set -- "${all[@]}"
  local stage
  for stage; do
    if [[ " ${all[*]} " != *" $stage "* ]]; then
      echo "there is no stage \`$stage\`; the stages are: ${all[*]}" >&2
      return 2
    fi
  done

  local table=() failed=0 began result
  for stage; do
    echo "==== $stage"
    began=$SECONDS
    # In the condition of an `if` or before `||`, bash would go on after a command that fails.
    set +e
    (
      set -e
      "stage_$stage"
    )
    result=$?
    set -e
    local verdict=ok
    if ((result != 0)); then
      verdict=FAILED
      failed=1
    fi
    table+=("$(printf '%-14s %s  %s' "$stage" "$(clock $((SECONDS - began)))" "$verdict")")
    echo "==== ${table[-1]}"
  done
  printf '\n%-14s %s\n' stage min:ss
  printf '%s\n' "${table[@]}"
  printf '%-14s %s\n' total "$(clock "$SECONDS")"
  return "$failed"
}

# The stages that .ci/quick and .ci/run both have.

stage_format() {
  cargo fmt --version >/dev/null || rustup component add rustfmt
  cargo fmt --all --check
  # cargo does not find the modules that a macro declares, or the packages outside the workspace.
  existing '*.rs' | xargs -0 rustfmt --edition 2024 --check
}

stage_scripts() {
  debian shellcheck shellcheck
  debian node nodejs
  local version=0.17.8
  local venv=$CARGO_TARGET_DIR/tools/ruff-$version
  if [[ ! -x $venv/bin/ruff ]]; then
    python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet "ruff==$version"
  fi
  existing '*.py' | xargs -0 "$venv/bin/ruff" check --no-cache
  existing '*.mjs' | xargs -0 -n 1 node --check
  git grep --untracked -lz '^#!/usr/bin/env bash' | xargs -0 shellcheck .ci/common.sh
}

stage_clippy() {
  cargo clippy --version >/dev/null || rustup component add clippy
  cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
}

# existing PATTERN: the project's files that match, committed or not, each ended by a zero byte.
existing() {
  local file
  git ls-files -z --cached --others --exclude-standard "$1" | while IFS= read -rd '' file; do
    [[ ! -e $file ]] || printf '%s\0' "$file"
  done
}
