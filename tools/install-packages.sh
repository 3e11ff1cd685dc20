#!/bin/sh
# Installs the Debian packages that a build from source needs, and any others that it is given.
set -eu

libraries="libbrotli-dev libbz2-dev libcli11-dev libcurl4-openssl-dev libflac-dev libfmt-dev libgif-dev
  libhwy-dev libisal-dev libjpeg-dev liblzma-dev libmpg123-dev libogg-dev libpng-dev
  libpugixml-dev libsimdjson-dev libsndfile1-dev libssl-dev libtiff-dev libwebp-dev
  libxxhash-dev libyaml-dev libzip-dev libzstd-dev nlohmann-json3-dev python3-dev zlib1g-dev"
tools="build-essential ccache cmake ninja-build pkg-config python3-venv"

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. The build needs what these packages hold:" $libraries $tools "$@"
  exit 0
fi

missing=""
for package in $libraries $tools "$@"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [ "$status" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

[ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
$sudo apt-get update -qq
had_nginx=$(command -v nginx || true)
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null

# Installing nginx starts it on port 80, and the tests want only the program.
if [ -z "$had_nginx" ] && command -v nginx >/dev/null && [ -d /run/systemd/system ]; then
  $sudo systemctl disable --now nginx
fi
