#!/bin/bash
# boot.sh ROOT: runs ROOT's systemd as PID 1 of new namespaces, with no network but its own loopback.
# It needs root. ROOT.pid then holds the PID to give to `nsenter --all --target`. Power off from inside.
set -euo pipefail
root=$(realpath "$1")

if [[ ${2-} != --inside ]]; then
    tree=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
    group=$tree$(sed -n 's/^0:://p' /proc/self/cgroup)/rimsight-test-$$
    mkdir "$group"
    trap 'rm -f "$root.pid"; find "$group" -depth -type d -delete' EXIT
    (
        echo $BASHPID >"$group/cgroup.procs"
        exec unshare --mount --pid --net --uts --ipc --cgroup --fork --kill-child "$0" "$root" --inside
    )
    exit
fi

# /proc is still the outer one.
read -r outer_pid _ </proc/self/stat
echo "$outer_pid" >"$root.pid"
mount --bind "$root" "$root"
cd "$root"
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev; done
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
# It shares the kernel, so it gets no say over the clock, modules or the kernel's log.
exec env -i container=other setpriv --bounding-set -sys_time,-sys_module,-syslog,-sys_rawio /lib/systemd/systemd
