#!/usr/bin/env bash
# Runs clang-tidy on a source file and the project's headers that it includes, unless the same
# contents, flags and configuration have passed before.
# Usage, from the root of the project: scripts/cached-tidy.sh CLANG_TIDY FILE
set -euo pipefail

tidy=$1 source=$2
declare -A seen

# Hashes a file and all that it includes with quotes, whatever the preprocessor's conditions.
hash_with_includes() {
  local name path
  [[ ${seen[$1]-} ]] && return
  seen[$1]=1
  sha256sum "$1"
  while read -r name; do
    for path in "$name" "${1%/*}/$name"; do
      [[ ! -f $path ]] || hash_with_includes "$(realpath --relative-base=. "$path")"
    done
  done < <(sed -n 's/^ *# *include *"\([^"]*\)".*/\1/p' "$1")
}

inputs() {
  local command
  command=$(grep -F "/$source" build/compile_commands.json || true)
  echo "$command"
  [[ $command != *cmake_pch* ]] || hash_with_includes passes/analysis/Clang.h
  hash_with_includes "$source"
  stat -Lc '%s %Y' "$tidy"
  "$tidy" -p build --dump-config "$source"
}

key=$(inputs | sha256sum)
passed=.cache/clang-tidy/${key%% *}
[[ -f $passed ]] && exit
# Held back until the end, so that parallel runs do not mix their findings.
if ! findings=$("$tidy" -p build --quiet "$source" 2>&1); then
  echo "$findings"
  exit 1
fi
# A file that was edited during the run has not been checked in its present form.
[[ $(inputs | sha256sum) == "$key" ]] || exit 0
mkdir -p "${passed%/*}"
touch "$passed"
