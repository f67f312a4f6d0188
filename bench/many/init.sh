#!/tools/busybox sh
# shellcheck shell=dash
# The guest's first process. If it fails, the kernel panics and the emulator ends.
set -eu
/tools/busybox --install -s /tools
export PATH=/tools

mkdir -p /proc /sys /dev /tmp /jobs
chmod 1777 /tmp
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mkdir -m 1777 /dev/shm
ln -s /proc/self/fd /dev/fd
ip link set lo up
depmod
modprobe -a virtio_pci 9pnet_virtio 9p

# Usage: share TAG PATH OPTIONS
share() {
	mkdir -p "$2"
	mount -t 9p -o "trans=virtio,msize=512000,$3" "$1" "$2"
}

share usr /usr ro,cache=loose
share build "$(cat /build-path)" ro,cache=loose
share exchange /exchange cache=none
cp -a /exchange/files /files

# Usage: pace 0|1. A CPU that is already asleep starts to spin only once it has been woken.
pace() {
	printf %s "$1" 1<>/exchange/pace
	for cpu in $(seq 0 $(($(nproc) - 1))); do
		taskset -c "$cpu" true
	done
}

# Usage: job DIRECTORY COMMAND...
job() (
	mkdir -p "$1"
	cd "$1"
	shift
	status=0
	"$@" </dev/null >stdout 2>stderr || status=$?
	echo $status >status
)

# shellcheck disable=SC1091 # machine.py writes it
. /exchange/jobs.sh
cp -R /jobs /exchange/
touch /exchange/finished
poweroff -f
