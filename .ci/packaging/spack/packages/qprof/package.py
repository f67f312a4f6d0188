# mypy: disable-error-code="import, misc"
from typing import List

from spack.package import MakefilePackage, depends_on, requires, version


class Qprof(MakefilePackage):
    """A profiler for pthread and OpenMP programs. It says why a program does not get faster with
    more cores, what to fix first, and what that will gain."""

    # There is nothing to download: `spack dev-build` takes the sources from the current folder.
    version("0.1.0")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="one_of")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("libiberty+pic")
    depends_on("capstone@4:5")
    depends_on("elfutils")
    depends_on("hwloc@2:")
    depends_on("jansson")
    depends_on("ncurses")
    depends_on("zlib-api")

    @property
    def build_targets(self) -> List[str]:
        return ["BUILD=build/spack"]

    @property
    def install_targets(self) -> List[str]:
        return [*self.build_targets, f"PREFIX={self.prefix}", "LDCONFIG=true", "install"]
