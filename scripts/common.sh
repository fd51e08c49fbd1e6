# shellcheck shell=bash
# Sourced by the scripts beside it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
# Outside the checkout, so that every clone shares it.
cache=${FLEETPULSE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/fleetpulse}
# shellcheck disable=SC2034
readonly root cache

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

# fill_cache FOLDER COMMAND...: runs COMMAND to fill FOLDER, unless an earlier run completed it.
fill_cache() {
  local folder=$1
  shift
  [[ -e $folder/.complete ]] && return
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $folder/.complete ]] && exit
    rm -rf "$folder"
    "$@"
    touch "$folder/.complete"
  ) 9>"$folder.lock"
}
