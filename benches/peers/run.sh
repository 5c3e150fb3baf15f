#!/usr/bin/env bash
# Builds flowgraph and its peers, and runs the cases in cases.txt, one process each. Linux only.
#
#   run.sh [REGEX] > results.tsv      REGEX is matched against "peer workload size"
#
# It prints: peer, version, workload, size, median seconds, more. A case that fails its own check, or
# runs out of time or memory, prints NaN and makes the exit status 1. Only the peers that REGEX
# matches are installed: LangGraph needs Python 3.11, and Mastra Node.js 20.
#
#   PEERS_BUILD    builds, logs and databases (default: ~/.cache/flowgraph-bench). Keep it on a real
#                  disk, or a sync costs nothing.
#   PEERS_BUDGET   seconds of sampling for each case (default 0.4; at least 3 samples, but a first
#                  run of over 1.5 s is the only one)
#   PEERS_TIMEOUT  seconds allowed to each case (default 180)
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
build=${PEERS_BUILD:-${XDG_CACHE_HOME:-$HOME/.cache}/flowgraph-bench}
mkdir -p "$build/node" "$build/logs"
PEERS_DATA=$(mktemp -d "$build/data.XXXXXX")
trap 'rm -rf "$PEERS_DATA"' EXIT
export PEERS_DATA RUST_BACKTRACE=0 DO_NOT_TRACK=1 MASTRA_TELEMETRY_DISABLED=1
export LANGSMITH_TRACING=false LANGCHAIN_TRACING_V2=false

cases=$(awk '!/^#/ { for (i = 3; i <= NF; i++) print $1, $2, $i }' "$here/cases.txt" | grep -E "${1:-.}")

build_rust() {
  cargo build --release --locked --quiet --manifest-path "$1" --target-dir "$build/target"
}

install_peer() {
  case $1 in
    flowgraph) build_rust "$here/../Cargo.toml" ;;
    langgraph)
      cmp -s "$here/python/requirements.txt" "$build/venv/installed" && return
      python3 -m venv "$build/venv"
      "$build/venv/bin/pip" install --quiet -r "$here/python/requirements.txt"
      install -m 644 "$here/python/requirements.txt" "$build/venv/installed"
      ;;
    mastra)
      install -m 644 "$here"/node/* "$build/node/"
      cmp -s "$here/node/package-lock.json" "$build/node/installed" && return
      (cd "$build/node" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
      install -m 644 "$here/node/package-lock.json" "$build/node/installed"
      ;;
    *) build_rust "$here/rust/Cargo.toml" ;;
  esac
}

run_case() (
  peer=$1
  shift
  case $peer in
    flowgraph) program=("$build/target/release/workload") ;;
    floor) program=("$build/target/release/floor") ;;
    langgraph) program=("$build/venv/bin/python" "$here/python/bench_langgraph.py") ;;
    mastra) program=(node --max-old-space-size=4096 "$build/node/bench_mastra.mjs") ;;
    *) program=("$build/target/release/peer_${peer//-/_}") ;;
  esac
  # V8 reserves more address space than this, and has a cap of its own.
  [[ $peer == mastra ]] || ulimit -v 10000000
  exec timeout --kill-after=5 "${PEERS_TIMEOUT:-180}" "${program[@]}" "$@"
)

cut -d' ' -f1 <<<"$cases" | sort -u | while read -r peer; do
  install_peer "$peer" </dev/null >&2
done

status=0
echo "# $(date -u +%F), $(nproc) cores,$(grep -m1 'model name' /proc/cpuinfo | cut -d: -f2)," \
  "$(df --output=fstype "$build" | tail -1), $(rustc -V | cut -d' ' -f1-2)"
while read -r peer workload size; do
  log=$build/logs/$peer-$workload-$size.log
  if run_case "$peer" "$workload" "$size" </dev/null >"$log" 2>&1; then
    grep "^$peer"$'\t' "$log"
  else
    printf '%s\t?\t%s\t%s\tNaN\texit=%s log=%s\n' "$peer" "$workload" "$size" $? "$log"
    status=1
  fi
done <<<"$cases"
exit $status
