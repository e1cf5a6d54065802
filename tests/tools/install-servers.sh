#!/bin/sh
# Install what `make test-backends` starts: PostgreSQL from Debian, and MinIO from conda-forge into .tools/.
# Either is skipped if it is already there.
set -eu
tools="$(cd "$(dirname "$0")/../.." && pwd)/.tools"

if ! command -v initdb >/dev/null && ! ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1; then
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq postgresql
fi

if ! command -v minio >/dev/null && [ ! -x "$tools/s3/bin/minio" ]; then
    command -v micromamba >/dev/null || { echo "put minio or micromamba on PATH, then run this again" >&2; exit 1; }
    micromamba create -y -q -p "$tools/s3" -c conda-forge minio-server
fi
