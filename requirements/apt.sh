#!/bin/sh
# Install those of the named Debian packages that are missing.
set -eu
command -v apt-get >/dev/null || { echo "No apt-get here: make sure that you have the likes of $*." >&2; exit 0; }
missing=$(for name; do dpkg-query -Wf '${Status}\n' "$name" 2>/dev/null | grep -q 'ok installed' || echo "$name"; done)
[ -n "$missing" ] || exit 0
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
echo Installing $missing
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $missing >/dev/null
