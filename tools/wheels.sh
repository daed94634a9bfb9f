#!/usr/bin/env bash
# Checks that installing needs only wheels, on each system and Python that Numba has wheels for. See `make test-wheels`.
# It resolves as pip would, without ruling source packages out, and then asks for wheels of just those versions.
set -euo pipefail
cd "$(dirname "$0")/.."
export MACOSX_DEPLOYMENT_TARGET=14.0
status=0

check() {
  for version in "${@:2}"; do
    compile=(.venv/bin/uv pip compile --quiet --no-header --no-annotate --python-platform "$1" --python-version "$version")
    if "${compile[@]}" pyproject.toml | "${compile[@]}" --only-binary :all: - >/dev/null; then
      echo "wheels only: $1, Python $version"
    else
      echo "FAILED: $1, Python $version"
      status=1
    fi
  done
}

check x86_64-manylinux_2_28 3.11 3.12 3.13 3.14 3.15
check aarch64-manylinux_2_28 3.11 3.12 3.13 3.14 3.15
check x86_64-pc-windows-msvc 3.11 3.12 3.13 3.14 3.15
check aarch64-pc-windows-msvc 3.12 3.13 3.14
check aarch64-apple-darwin 3.11 3.12 3.13 3.14 3.15
check x86_64-apple-darwin 3.11 3.12 3.13
exit $status
