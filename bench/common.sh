# shellcheck shell=bash
# What the benchmarks share. Each defines root, output, parallel and usage.

names=()
tool_options=()

die() {
  echo "$0: $*" >&2
  exit 2
}

read_options() {
  local option
  while getopts j:o:s:x: option; do
    case $option in
    j) parallel=$OPTARG ;;
    o) output=$OPTARG ;;
    s) IFS=, read -ra names <<<"$OPTARG" ;;
    x) tool_options+=("$OPTARG") ;;
    *) usage ;;
    esac
  done
  [[ $parallel =~ ^[1-9][0-9]*$ ]] || usage
}

# start_bench [path to cuopt-rewrite]
start_bench() {
  export LC_ALL=C
  tool=$(realpath -m "${1:-${root:?}/build/bin/cuopt-rewrite}")
  [[ -x $tool ]] || die "there is no program $tool; build it with ./dev build"
  mkdir -p "$output"
  output=$(realpath "$output")
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  lock=$work/.gpu
  ((parallel == 1)) || tool_options+=(--launcher="flock $(printf %q "$lock")")
}

# choose_cases 'NAME SETTINGS'...: fills settings by name, and takes all names unless some were chosen.
declare -A settings
choose_cases() {
  local entry name
  for entry in "$@"; do settings[${entry%% *}]=${entry#* }; done
  ((${#names[@]})) || names=("${@%% *}")
  for name in "${names[@]}"; do
    [[ ${settings[$name]-} ]] || die "there is no case $name; the cases are ${*%% *}"
  done
}

# rewrite NAME ARGUMENT...: patches the working folder, and keeps the evidence under NAME.
rewrite() {
  local kept=$output/$1
  rm -f "$kept".{json,patch}
  # An empty cache keeps the wall time that of a first run.
  "$tool" --fix --verify=gpu --cache="$work/.cache" --report="$kept.json" --diff="$kept.patch" \
    "${tool_options[@]}" "${@:2}" </dev/null >"$kept.txt" 2>"$kept.log"
}

# Calls a function with each of the names, for up to $parallel of them at a time.
for_each_name() {
  local each
  for each in "${names[@]}"; do
    while (($(jobs -rp | wc -l) >= parallel)); do wait -n || true; done
    "$1" "$each" &
  done
  wait
}
