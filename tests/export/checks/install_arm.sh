#!/usr/bin/env bash
# Unpack an Arm Python with ai-edge-litert, and qemu to run it, into a folder: install_arm.sh FOLDER LITERT_RELEASE
# It needs apt and pip, but not root, and changes nothing outside the folder. FOLDER/python runs the result.
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
litert_release=$2

# This release of Debian has qemu 10. The 7.2 of the release before crashes in LiteRT.
suite=trixie
python_version=3.13
mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
keyring=${DEBIAN_KEYRING:-/usr/share/keyrings/debian-archive-keyring.gpg}
if [[ -z $mirror ]]; then
    echo "apt knows no Debian mirror. Run apt-get update, or set DEBIAN_MIRROR to the address of one." >&2
    exit 1
fi

# Run apt-get as if on an empty system of the architecture $1.
private_apt() {
    local state=$folder/apt/$1
    mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/empty"
    touch "$state/status"
    echo "deb [signed-by=$keyring] $mirror $suite main" >"$state/sources.list"
    apt-get -qq -o APT::Architecture="$1" -o APT::Architectures="$1" -o APT::Sandbox::User="$(id -un)" \
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
        -o Dir::Etc::sourcelist="$state/sources.list" -o Dir::Etc::sourceparts="$state/empty" "${@:2}"
}

# Unpack the packages $2... of the architecture $1, with what they depend on, into the folder of that name.
unpack() {
    private_apt "$1" update --error-on=any
    private_apt "$1" install --download-only --no-install-recommends "${@:2}"
    for package in "$folder/apt/$1"/archives/*.deb; do
        dpkg-deb --extract "$package" "$folder/$1"
    done
}

host=$(dpkg --print-architecture)
unpack "$host" qemu-user
unpack arm64 "python$python_version" libstdc++6
ln -sfn usr/lib "$folder/arm64/lib"
rm -r "$folder/apt"

"${PYTHON:-python3}" -m pip install --quiet --upgrade --no-compile --target "$folder/packages" --only-binary :all: \
    --python-version "$python_version" --platform manylinux2014_aarch64 \
    --platform manylinux_2_27_aarch64 --platform manylinux_2_28_aarch64 "ai-edge-litert==$litert_release" numpy

cat >"$folder/python" <<LAUNCHER
#!/bin/sh
# QEMU_CPU chooses the processor.
here=\$(cd "\$(dirname "\$0")" && pwd)
export PYTHONHOME="\$here/arm64/usr" PYTHONPATH="\$here/packages"
exec "\$here/$host/usr/bin/qemu-aarch64" -L "\$here/arm64" "\$here/arm64/usr/bin/python$python_version" "\$@"
LAUNCHER
chmod +x "$folder/python"
