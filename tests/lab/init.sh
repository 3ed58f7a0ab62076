#!/bin/busybox sh
# shellcheck shell=dash
# The guest's only service. Over a virtio port, it takes a tar archive, unpacks it at the root, runs
# /step/run and answers with an archive of /step. Each archive follows a line with its size.

/bin/busybox mkdir -p /proc /sys /dev /etc /tmp
/bin/busybox --install -s /bin
export PATH=/bin HOME=/tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
echo 2 >/proc/sys/kernel/perf_event_paranoid
chmod 755 /
chmod 1777 /tmp
printf '%s\n' root:x:0:0::/tmp:/bin/sh nobody:x:65534:65534::/tmp:/bin/sh >/etc/passwd

# The port appears a little after the driver starts. An empty answer says that the guest is up.
until set -- /dev/vport*p1 && [ -c "$1" ]; do
	sleep 0.05
done
exec 3<>"$1"
echo 0 >&3

while read -r size <&3; do
	dd bs=10240 count=$((size / 10240)) iflag=fullblock status=none <&3 | tar -x -C /
	sh /step/run 3>&- </dev/null
	tar -c -f /answer -C /step .
	stat -c %s /answer >&3
	dd if=/answer bs=32768 status=none >&3
	rm -rf /answer /step
done
poweroff -f
