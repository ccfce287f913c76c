#!/bin/bash
# Installs, upgrades or removes Rimsight from the folder that bundle.sh made. It needs no network.
# A run with nothing to do prints nothing on stdout, which is how Ansible tells.
set -euo pipefail
shopt -s nullglob
umask 022
export LC_ALL=C.UTF-8 PATH=$PATH:/usr/sbin:/sbin

readonly PROGRAMS=/opt/rimsight SETTINGS=/etc/rimsight STATE=/var/lib/rimsight CACHE=/var/cache/rimsight
readonly CURRENT=$PROGRAMS/current COMMAND=/usr/local/bin/rimsight
readonly UNIT=/etc/systemd/system/rimsight@.service RULES=/etc/udev/rules.d/70-rimsight.rules
bundle=$(dirname "$(realpath "$0")")
python=${PYTHON:-python3}

usage() {
    cat <<'END'
Usage: sudo ./install.sh [STATION]...   install or upgrade, and make each new station's folders
       sudo ./install.sh --uninstall    stop the stations and remove the program; settings and data stay

PYTHON=python3.12 chooses another interpreter than python3.
END
}

refuse() {
    printf 'Error: %s\n' "$*" >&2
    exit 2
}

systemd_is_up() { [[ -d /run/systemd/system ]]; }

running_stations() {
    systemd_is_up || return 0
    systemctl list-units 'rimsight@*.service' --state active,reloading --plain --full --no-legend |
        sed -E 's/^rimsight@([^ ]*)\.service .*/\1/'
}

check_bundle() {
    [[ -f $bundle/SHA256SUMS ]] ||
        refuse "There are no wheels here. Make a folder with deploy/bundle.sh, and run the install.sh in it."
    (cd "$bundle" && sha256sum --check --quiet --strict SHA256SUMS >&2) ||
        refuse "$bundle is damaged or incomplete. Copy it again. Nothing was changed."
    "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
        refuse "Rimsight needs Python 3.11 or newer with venv: on Debian or Ubuntu, install python3-venv."
    [[ ! $("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))') =~ ^/(home|root)/ ]] ||
        refuse "The service cannot see a Python in a home folder. Give another, as PYTHON=/usr/bin/python3."
}

# Each step is chained, because `set -e` does not hold in a function whose status is tested.
build() {
    local pip=("$1/bin/python" -I -m pip --isolated --disable-pip-version-check --no-cache-dir --quiet)
    local add=("${pip[@]}" install --no-index --only-binary :all: --find-links wheels --requirement)
    local -x PIP_CONFIG_FILE=/dev/null
    rm -rf "$1" && "$python" -m venv "$1" && cd "$bundle" && "${add[@]}" requirements.txt || return
    if [[ -f requirements-gpu.txt ]]; then
        # The two packages own the same files.
        "${pip[@]}" uninstall --yes onnxruntime && "${add[@]}" requirements-gpu.txt || return
    fi
    "$1/bin/python" -I -c 'import rimsight.cli.main, rimsight.station.daemon' &&
        install install.sh "$1" && install -m 644 check_settings.py rimsight@.service 70-rimsight.rules "$1" &&
        sync --file-system "$1" && touch "$1/complete"
}

# Succeeds only if the file had to change.
put() {
    ! cmp --silent "$1" "$2" || return
    { install -D -m 644 "$1" "$2.new" && sync "$2.new" && mv "$2.new" "$2"; } || refuse "Cannot write $2."
    echo "Wrote $2."
}

switch_to() {
    if [[ $(readlink "$CURRENT") != "$1" ]]; then
        ln -sfn "$1" "$CURRENT.new"
        mv -T "$CURRENT.new" "$CURRENT"
        echo "Switched to $1."
    fi
    if [[ $(readlink "$COMMAND") != "$CURRENT/bin/rimsight" ]]; then
        ln -sfn "$CURRENT/bin/rimsight" "$COMMAND"
        echo "Linked $COMMAND."
    fi
    if put "$1/70-rimsight.rules" "$RULES" && [[ -S /run/udev/control ]]; then
        { udevadm control --reload && udevadm trigger --subsystem-match usb; } ||
            echo "Plug any USB3 Vision camera in again." >&2
    fi
    if put "$1/rimsight@.service" "$UNIT" && systemd_is_up; then
        systemctl daemon-reload
    fi
}

# It asks the process what it runs, so that a second run finishes an upgrade that was cut short.
restart_on() {
    local process
    process=$(systemctl show --property MainPID --value "rimsight@$2")
    if ! grep -qsF "$1/" "/proc/$process/cmdline"; then
        systemctl restart "rimsight@$2" && echo "Restarted $2."
    fi
}

make_user() {
    getent passwd rimsight >/dev/null && return
    getent group rimsight >/dev/null || groupadd --system rimsight
    useradd --system --gid rimsight --no-create-home --home-dir "$STATE" --shell /usr/sbin/nologin rimsight
    echo "Made the user rimsight."
}

make_folder() {
    [[ -e $1 || -L $1 ]] || { install -d -o "$2" -g "$3" -m "$4" "$1" && echo "Made $1."; }
}

make_station() {
    local config=$SETTINGS/$1/station.toml
    mkdir -p "$SETTINGS" "$STATE"
    make_folder "$SETTINGS/$1" root rimsight 2750
    make_folder "$SETTINGS/$1/secrets" root root 0700
    make_folder "$STATE/$1" rimsight rimsight 0750
    make_folder "$STATE/$1/incoming" rimsight rimsight 2770
    [[ -e $config || -L $config ]] && return
    # The service can write nowhere but in its state folder.
    sed -E -e "s|^(# Run with:).*|\1 sudo systemctl enable --now rimsight@$1|" \
        -e "s|^station = \"[^\"]*\"|station = \"$1\"|" \
        -e "s|^state_dir = \"[^\"]*\"|state_dir = \"$STATE/$1\"|" \
        -e "s,^((# )?(path|move_to) = \")(incoming|inspected)\",\1$STATE/$1/\4\"," \
        "$bundle/station.example.toml" >"$config.new"
    chmod 640 "$config.new"
    mv "$config.new" "$config"
    echo "Wrote $config. Edit it, put the model beside it, then: systemctl enable --now rimsight@$1"
}

install_or_upgrade() {
    local wheel digest new old stations station
    wheel=("$bundle"/wheels/rimsight-*.whl)
    digest=$({ cat "$bundle/SHA256SUMS" && "$python" -c 'import sys; print(sys.version_info[:2])'; } | sha256sum)
    new=$PROGRAMS/versions/$(basename "${wheel[0]}" | cut -d- -f2)-${digest:0:12}
    old=$(readlink "$CURRENT" || true)
    if [[ ! -f $new/complete ]] && ! (build "$new" >&2); then
        rm -rf "$new"
        refuse "The new version could not be installed, and nothing was changed. Check the free space in" \
            "/opt, and that this PC has $(<"$bundle/target.txt")."
    fi
    mapfile -t stations < <(running_stations)
    if [[ $new != "$old" ]]; then
        for station in "${stations[@]}"; do
            "$new/bin/python" -I "$new/check_settings.py" "$SETTINGS/$station/station.toml" ||
                refuse "The new version refuses the settings of $station. The old version keeps running."
        done
        if [[ ! -f $bundle/requirements-gpu.txt ]] && compgen -G "$CURRENT/lib/*/*/onnxruntime_gpu-*" >/dev/null; then
            echo "Warning: this folder was made without --gpu, so the stations lose the GPU." >&2
        fi
    fi
    make_user
    switch_to "$new"
    for station in "${stations[@]}"; do
        restart_on "$new" "$station" || go_back "$old" "$station" "${stations[@]}"
    done
    if [[ $new != "$old" ]]; then
        find "$PROGRAMS/versions" -mindepth 1 -maxdepth 1 ! -path "$new" ! -path "$old" -exec rm -rf {} +
    fi
    for station; do make_station "$station"; done
}

go_back() {
    local old=$1 failed=$2 station
    shift 2
    [[ $old && $old != $(readlink "$CURRENT") ]] || refuse "$failed did not start. See journalctl -u rimsight@$failed."
    switch_to "$old" || refuse "$failed did not start, and $old could not be put back."
    for station; do
        restart_on "$old" "$station" || echo "$station does not start on the old version either." >&2
    done
    refuse "$failed did not start on the new version, so the old one is back. See journalctl -u rimsight@$failed."
}

uninstall() {
    [[ -e $PROGRAMS || -e $UNIT ]] || return 0
    if systemd_is_up; then systemctl stop 'rimsight@*.service'; fi
    rm -f /etc/systemd/system/*.wants/rimsight@*.service "$UNIT" "$RULES" "$COMMAND"
    rm -rf "$PROGRAMS" "$CACHE"
    if systemd_is_up; then systemctl daemon-reload; fi
    echo "Removed Rimsight. $SETTINGS, $STATE, your drop-ins and the user rimsight are kept."
}

action=install_or_upgrade
for argument; do
    case $argument in
        -h | --help) usage && exit ;;
        --uninstall)
            (($# == 1)) || refuse "--uninstall removes the program for every station, and takes no names."
            action=uninstall
            ;;
        -*) refuse "$argument is not an option. See --help." ;;
        *)
            [[ $argument =~ ^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$ ]] ||
                refuse "'$argument' cannot name a service. Use up to 64 of A-Z a-z 0-9 _ . - and start with" \
                    "a letter or digit. The setting 'station' in station.toml can then be any text."
            ;;
    esac
done
((EUID == 0)) || refuse "Run this with sudo."
[[ $action == uninstall ]] || check_bundle
exec {lock}>/run/rimsight-install.lock
flock --nonblock "$lock" || refuse "Another install.sh is running. Wait until it ends."
"$action" "$@"
