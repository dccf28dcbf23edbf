# Shared by the scripts here. Sourcing it moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

# Installs those of the named Debian packages that are missing, and says so first.
apt_install() {
    local missing=() package
    for package in "$@"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing system packages with apt: ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}

# JetPack 6 has 3.10, and its TensorRT fits no other. ONNX Runtime has no build for one past the newest.
newest_python=$(<.python-version)
pythons="Python 3.10 to $newest_python"
is_supported() {
    "$1" -c "import sys; sys.exit(not (3, 10) <= sys.version_info[:2] <= (${newest_python/./,}))"
}

make_venv() {
    local python=python$newest_python
    "$python" -c 'import ensurepip' 2>/dev/null || python=python3
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
    is_supported "$python" ||
        { echo "gearwatch needs $pythons, and python3 is $(python3 -V)" >&2; exit 1; }
    "$python" -m venv .venv
}

# Makes .venv with the given extras, unless it is up to date, and puts it on the PATH.
use_venv() {
    local extras=$1 stamp
    stamp=.venv/installed-$({ cat pyproject.toml constraints.txt; echo "$PWD $extras"; } | sha256sum | cut -c-12)
    if [[ ! -e $stamp ]]; then
        echo "Installing gearwatch[$extras] into .venv" >&2
        [[ -x .venv/bin/pip ]] || make_venv
        .venv/bin/pip install --quiet --constraint constraints.txt --editable ".[$extras]" >&2
        touch "$stamp"
    fi
    PATH=$PWD/.venv/bin:$PATH
}

# Debian's Prometheus, unpacked into .venv. Installing it would start a service on every address.
unpack_prometheus() {
    [[ -x .venv/bin/promtool ]] && return
    local folder
    folder=$(mktemp -d)
    as_root apt-get update -qq >&2
    (cd "$folder" && apt-get download -qq prometheus >&2 && dpkg -x prometheus_*.deb .)
    cp "$folder"/usr/bin/{prometheus,promtool} .venv/bin
    rm -r "$folder"
}

# NVIDIA's bindings for the oldest TensorRT and the newest, to check our calls against.
fetch_tensorrt_bindings() {
    local venv=$1 version folder
    for version in 10.3 11; do
        folder=$venv/tensorrt-bindings/$version
        [[ -d $folder/tensorrt_bindings ]] ||
            "$venv/bin/pip" install --quiet --no-deps --target "$folder" \
                "tensorrt-cu12-bindings==$version.*" >&2 ||
            echo "The bindings of TensorRT $version are not to be had for this Python" >&2
    done
}
