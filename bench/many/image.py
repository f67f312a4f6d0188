"""What the emulator boots: Debian's kernel, and a first file system with BusyBox and init.sh."""

import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from bench.driver.workspace import BENCH, Failure, Workspace

# Those that reach the host's files, and what they depend on
MODULES = r"/(virtio(_ring|_pci.*)?|9p|9pnet(_virtio)?|netfs|fscache)\.ko"


def unpack(workspace: Workspace, package: str, wanted: str, folder: Path) -> None:
    """Takes files from a package. To install a kernel would change how the host boots."""
    download = workspace.run(["apt-get", "download", package]).directory
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", *download.glob("*.deb")],
                          stdout=subprocess.PIPE) as reader, \
            tarfile.open(fileobj=reader.stdout, mode="r|") as archive:
        for member in archive:
            content = member.isfile() and re.search(wanted, member.name) \
                and archive.extractfile(member)
            if content:
                (folder / Path(member.name).name).write_bytes(content.read())


def parts(workspace: Workspace) -> Path:
    """The folder with the kernel, its modules and BusyBox. They are downloaded once."""
    folder = workspace.folder / "guest"
    if not folder.exists():
        depends = workspace.run(["apt-cache", "depends", "linux-image-amd64"]).output.decode()
        kernel_package = re.search(r"linux-image-\d\S+", depends)
        if not kernel_package:
            raise Failure("apt knows no kernel package; run apt-get update")
        partial = workspace.new_directory()
        unpack(workspace, kernel_package[0], f"/boot/vmlinuz-|{MODULES}", partial)
        unpack(workspace, "busybox-static", "/bin/busybox$", partial)
        (partial / "busybox").chmod(0o755)
        partial.rename(folder)
    return folder


def kernel(workspace: Workspace) -> Path:
    [path] = parts(workspace).glob("vmlinuz-*")
    return path


def initial_files(workspace: Workspace) -> Path:
    root = workspace.new_directory()
    modules = root / "usr/lib/modules" / kernel(workspace).name.removeprefix("vmlinuz-")
    for folder in modules, root / "tools", root / "etc":
        folder.mkdir(parents=True)
    for name in "bin", "sbin", "lib", "lib64":
        (root / name).symlink_to(f"usr/{name}")
    for module in parts(workspace).glob("*.ko*"):
        shutil.copy(module, modules)
    busybox = shutil.copy(parts(workspace) / "busybox", root / "tools")
    shutil.copy(BENCH / "many/init.sh", root / "init")
    (root / "init").chmod(0o755)
    (root / "build-path").write_text(str(workspace.build_root))

    # What the programs in /usr need of /etc
    shutil.copy("/etc/ld.so.cache", root / "etc")
    shutil.copytree("/etc/alternatives", root / "etc/alternatives", symlinks=True)
    (root / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/sh\n")

    packing = workspace.run(["sh", "-c", 'cd "$1" && find . | "$0" cpio -o -H newc', busybox, root])
    return packing.directory / "stdout"
