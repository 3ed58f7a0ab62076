"""Builds what runs in the guests, incrementally, below the build folder's lab/."""

import os
import subprocess
from pathlib import Path

import packages

LAB = Path(__file__).resolve().parent
ARM64_COMPILER = "aarch64-linux-gnu-gcc"
HOST_SETTINGS = {"CC", "CC_LD", "CFLAGS", "CPPFLAGS", "LDFLAGS", "MAKEFLAGS", "PKG_CONFIG_PATH"}


def run_tool(*command: str | Path) -> None:
    """A missing tool makes the lab unavailable, but code that does not compile is a failure."""
    packages.need_program(str(command[0]))
    environment = {name: value for name, value in os.environ.items() if name not in HOST_SETTINGS}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")


def kernel_module(build: Path) -> Path:
    tree = packages.tree("amd64")
    packages.need_program(tree.compiler)
    folder = build / "lab" / tree.headers.name
    with packages.locked(folder):
        # kbuild writes beside the sources, so it is given links to them.
        for source in (LAB / "module").iterdir():
            (folder / source.name).unlink(missing_ok=True)
            (folder / source.name).symlink_to(source)
        run_tool(
            "make",
            f"--jobs={os.cpu_count()}",
            f"--directory={tree.headers}",
            f"M={folder}",
            f"PMREC_LAB_ROOT={tree.root}",
            "CONFIG_DEBUG_INFO_BTF_MODULES=",
            "modules",
        )
    return folder / "lab.ko"


def arm64_build(build: Path) -> Path:
    """The build folder of a static pmrec for arm64, without optional libraries."""
    root = packages.tree("arm64").root
    packages.need_program(ARM64_COMPILER)
    folder = build / "lab" / f"arm64-{root.parent.name}"
    with packages.locked(folder):
        if not (folder / "build.ninja").exists():
            (folder / "root.ini").write_text(f"[constants]\nroot = '{root}'\n")
            run_tool(
                "meson",
                "setup",
                f"--cross-file={folder / 'root.ini'}",
                f"--cross-file={LAB / 'arm64.ini'}",
                "--auto-features=disabled",
                "-Dstatic=true",
                "-Ddebug=false",
                "-Doptimization=1",
                folder,
                LAB.parent.parent,
            )
        run_tool("ninja", "-C", folder)
    return folder
