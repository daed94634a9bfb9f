#!/usr/bin/env bash
# Runs the README's Windows lines and the command-line tests with Windows' own Python, under Wine. See `make test-wine`.
# It needs micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32. Everything is kept in .venv/wine.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=$PWD/.venv/bin
work=$PWD/.venv/wine
version=3.11 # Later ones call Windows functions that Wine 8 does not have.
export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEPATH="Z:$work/python;Z:$work/python/Library/bin"
# Wine's own C runtime lacks functions that NumPy and Numba call.
export WINEDLLOVERRIDES="ucrtbase,vcruntime140,vcruntime140_1,msvcp140=n,b;mscoree,mshtml="

if [ ! -e "$work/ready" ]; then
  mkdir -p "$work"
  micromamba create --quiet --yes --prefix "$work/python" --platform win-64 --channel conda-forge "python=$version"
  echo '@python %*' >"$work/python/py.bat"
  wineboot --init
  winecfg -v win10
  system=$WINEPREFIX/drive_c/windows/system32
  cp "$work"/python/{ucrtbase,vcruntime140,vcruntime140_1,msvcp140}.dll "$system"
  # Libraries written in Rust take their random numbers from a file that Wine 8 does not have.
  [ -e "$system/bcryptprimitives.dll" ] || x86_64-w64-mingw32-gcc -shared -o "$system/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
unsigned char SystemFunction036(void *bytes, unsigned long count);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
  touch "$work/ready"
fi

# The wheels are fetched out here, so that pip needs no network in there.
printf 'hatchling\neditables\n' |
  "$bin/uv" pip compile --quiet pyproject.toml - --extra test --only-binary :all: \
    --python-platform windows --python-version $version >"$work/requirements.txt"
"$bin/python" -m pip download --quiet --no-deps --only-binary :all: --platform win_amd64 --python-version $version \
  --requirement "$work/requirements.txt" --dest "$work/wheels"

rm -rf "$work/checkout"
mkdir "$work/checkout"
git ls-files -z | xargs -0 cp --parents --target-directory "$work/checkout"
cd "$work/checkout"
sed -n '/^```bat/,/^```/{/^```/d;s/-m pytest$/& tests\\cli tests\\files/;s/^py /call py /;s/$/\r\nif errorlevel 1 exit 1\r/;p}' README.md >readme.bat
grep -q pytest readme.bat
# Windows' Python takes Wine's standard streams only if they are pipes.
true | env -u PYTHONPATH PIP_COMPILE=0 PIP_NO_INDEX=1 PIP_FIND_LINKS="Z:$work/wheels" wine cmd /c readme.bat 2>&1 | cat
