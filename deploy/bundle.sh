#!/bin/bash
# Builds the folder that install.sh installs from. Run it in a clone, on a Linux PC that reaches PyPI.
set -euo pipefail

usage() {
    cat <<'END'
Usage: deploy/bundle.sh FOLDER [OPTION]...

  --arch x86_64|aarch64   the stations' `uname -m`; by default this PC's
  --python 3.11           their `python3 --version`; by default this PC's
  --glibc 2.31            their `ldd --version`; by default 2.31
  --extras LIST           any of plc,pylon,genicam; by default plc
  --gpu                   onnxruntime-gpu with its CUDA libraries, in place of onnxruntime
END
}

refuse() {
    printf 'Error: %s\n' "$*" >&2
    exit 2
}

project=$(dirname "$(dirname "$(realpath "$0")")")
python=${PYTHON:-python3}
folder='' arch=$(uname -m) glibc=2.31 extras=plc gpu=''
python_version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
while (($#)); do
    case $1 in
        --arch) arch=${2-} ;;&
        --python) python_version=${2-} ;;&
        --glibc) glibc=${2-} ;;&
        --extras) extras=${2-} ;;&
        --arch | --python | --glibc | --extras) shift 2 || refuse "$1 needs a value." ;;
        --gpu) gpu=yes && shift ;;
        -h | --help) usage && exit ;;
        -*) refuse "$1 is not an option. See --help." ;;
        *)
            [[ -z $folder ]] || refuse "Give one folder. See --help."
            folder=$1 && shift
            ;;
    esac
done
[[ $folder ]] || refuse "Give the folder to make. See --help."
[[ ! -e $folder ]] || refuse "$folder exists. Give a new folder."
[[ $arch =~ ^(x86_64|aarch64)$ ]] || refuse "--arch should be x86_64 or aarch64."
[[ $python_version =~ ^3\.[0-9]+$ ]] || refuse "--python should be a version such as 3.11."
[[ $glibc =~ ^2\.[1-9][0-9]$ ]] || refuse "--glibc should be a version such as 2.28."
[[ $extras =~ ^((plc|pylon|genicam)(,(plc|pylon|genicam))*)?$ ]] ||
    refuse "--extras should be any of plc,pylon,genicam, with commas and no spaces."

# pip takes only the tags that it is given, and not the older ones that also run.
target=(--only-binary :all: --python-version "$python_version" --platform "manylinux2014_$arch")
for ((minor = ${glibc#2.}; minor >= 17; minor--)); do
    target+=(--platform "manylinux_2_${minor}_$arch")
done

mkdir -p "$(dirname "$folder")"
draft=$(mktemp -d "$(realpath "$folder").XXXXXX")
trap 'rm -rf "$draft"' EXIT

download() {
    "$python" -m pip download --progress-bar off --dest "$draft/wheels" "${target[@]}" \
        --constraint "$project/constraints.txt" "$1" ||
        refuse "pip found no set of wheels for Python $python_version on $arch with glibc $glibc." \
            "If the stations have a newer glibc, give it with --glibc."
}

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$draft/wheels" "$project"
wheel=("$draft"/wheels/rimsight-*.whl)
download "${wheel[0]}${extras:+[$extras]}"
echo "rimsight${extras:+[$extras]}" >"$draft/requirements.txt"
if [[ $gpu ]]; then
    download 'onnxruntime-gpu[cuda,cudnn]'
    echo 'onnxruntime-gpu[cuda,cudnn]' >"$draft/requirements-gpu.txt"
fi
echo "Python $python_version on $arch with glibc $glibc or newer" >"$draft/target.txt"
cp "$project"/deploy/{install.sh,check_settings.py,station.example.toml} "$draft"
cp "$project"/systemd/{rimsight@.service,70-rimsight.rules} "$draft"

sums=$(cd "$draft" && find . -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum)
echo "$sums" >"$draft/SHA256SUMS"
chmod -R a+rX "$draft"
mv "$draft" "$folder"
echo "Made $folder for $(<"$folder/target.txt"). Copy it to a station, and run its install.sh."
