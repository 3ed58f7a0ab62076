"""Fetches the guests' kernels and libraries from the machine's own apt sources.

Packages are unpacked, never installed, and apt runs with a private state, so this needs no root
and changes nothing on the host. The result is cached in $PMREC_LAB_CACHE (by default
~/.cache/pmrec-lab); delete that folder to move to the newest kernel. Run this file to fill it.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ARM64_PACKAGES = [
    "busybox-static",
    "libbz2-dev",
    "libdw-dev",
    "libelf-dev",
    "libiberty-dev",
    "libjansson-dev",
    "liblzma-dev",
    "libxxhash-dev",
    "libzstd-dev",
    "zlib1g-dev",
]

# The host's hooks would clean or refresh the host's own caches.
APT_CONFIGURATION = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::CNF;
APT::Architecture "amd64";
APT::Architectures {{ "amd64"; "arm64"; }};
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State "{state}";
Dir::State::status "{state}/status";
Dir::Cache "{state}/cache";
Dir::Cache::pkgcache "pkgcache.bin";
"""


class Unavailable(Exception):
    """This machine cannot provide something that the lab needs."""


@dataclass(frozen=True)
class Tree:
    """The unpacked packages of one architecture."""

    root: Path

    @property
    def kernel(self) -> Path:
        return next(self.root.glob("boot/vmlinuz-*"))

    @property
    def headers(self) -> Path:
        return next(self.root.glob("usr/src/linux-headers-*-cloud-*"))

    @property
    def compiler(self) -> str:
        """The compiler that the kernel was built with, and that its modules need."""
        configuration = (self.headers / ".config").read_text()
        return str(re.findall(r'CONFIG_CC_VERSION_TEXT="(\S+)', configuration)[0])

    @property
    def busybox(self) -> Path:
        return next(self.root.glob("**/bin/busybox"))


def need_program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not installed")
    return path


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Creates a folder, and keeps other processes out of it."""
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def output_of(*command: str | Path, cwd: Path) -> str:
    need_program(str(command[0]))
    environment = {**os.environ, "LC_ALL": "C"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise Unavailable(f"{command[0]} failed: {' '.join(result.stderr.split())}")
    return result.stdout


def version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


class Apt:
    """apt, with the host's sources and keys but package lists of its own."""

    def __init__(self, state: Path) -> None:
        self.state = state
        for folder in "lists/partial", "cache/archives/partial":
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        (state / "apt.conf").write_text(APT_CONFIGURATION.format(state=state))
        self.run("apt-get", "update")

    def run(self, program: str, *arguments: str) -> str:
        return output_of(program, "-c", self.state / "apt.conf", *arguments, cwd=self.state)

    def newest_kernel(self) -> str:
        """The version, such as "6.12.9+deb12", that has images for both guests and headers."""
        names = set(self.run("apt-cache", "search", "-n", "^linux-.*-cloud-").split())
        versions = [
            match[1]
            for name in names
            if (match := re.fullmatch(r"linux-headers-(\d+\.\d+\.\d.*)-cloud-amd64", name))
            and {f"linux-image-{match[1]}-cloud-{arch}" for arch in ("amd64", "arm64")} <= names
        ]
        newest = max(versions, key=version_numbers, default="0")
        if version_numbers(newest) < [6, 12]:
            raise Unavailable("the apt sources offer no Debian cloud kernel of 6.12 or later")
        return newest

    def kernel_parts(self, package: str) -> list[str]:
        """A kernel package, with the other kernel packages that hold its files."""
        dependencies = self.run("apt-cache", "depends", "--important", package)
        parts = re.findall(r"Depends: (linux-(?:headers|kbuild|binary|base)-\d\S*)", dependencies)
        return [package, *parts]

    def unpack(self, packages: list[str], root: Path) -> None:
        self.run("apt-get", "download", *packages)
        for archive in self.state.glob("*.deb"):
            output_of("dpkg-deb", "-x", archive, root, cwd=self.state)
            archive.unlink()


def make_relocatable(tree: Tree) -> None:
    """Debian's headers expect to be in /usr/src."""
    makefile = tree.headers / "Makefile"
    makefile.write_text(makefile.read_text().replace(" /usr/src/", " $(PMREC_LAB_ROOT)/usr/src/"))


def fetch(folder: Path) -> None:
    apt = Apt(folder / "apt")
    version = apt.newest_kernel()
    amd64 = [
        "busybox-static",
        *apt.kernel_parts(f"linux-image-{version}-cloud-amd64"),
        *apt.kernel_parts(f"linux-headers-{version}-cloud-amd64"),
    ]
    arm64 = [
        *apt.kernel_parts(f"linux-image-{version}-cloud-arm64:arm64"),
        *(f"{package}:arm64" for package in ARM64_PACKAGES),
    ]
    apt.unpack(amd64, folder / "amd64")
    apt.unpack(arm64, folder / "arm64")
    make_relocatable(Tree(folder / "amd64"))
    for unused in [apt.state, *folder.glob("*/lib/modules"), *folder.glob("*/usr/lib/modules")]:
        shutil.rmtree(unused)


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("PMREC_LAB_CACHE") or Path(caches, "pmrec-lab")).resolve()


def tree(architecture: str) -> Tree:
    """The packages of "amd64" or "arm64", fetched on first use."""
    cache = cache_folder()
    finished = cache / hashlib.sha256(" ".join(ARM64_PACKAGES).encode()).hexdigest()[:12]
    if not finished.exists():
        try:
            with locked(cache):
                if not finished.exists():
                    shutil.rmtree(cache / "partial", ignore_errors=True)
                    fetch(cache / "partial")
                    (cache / "partial").rename(finished)
        except OSError as error:
            raise Unavailable(f"cannot fill {cache} (set PMREC_LAB_CACHE): {error}") from error
    return Tree(finished / architecture)


if __name__ == "__main__":
    try:
        print(tree("amd64").kernel, tree("arm64").kernel, sep="\n")
    except Unavailable as reason:
        sys.exit(f"the lab cannot be set up: {reason}")
