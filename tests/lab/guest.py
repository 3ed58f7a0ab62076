"""Boots a QEMU guest, and runs shell scripts in it one at a time (see init.sh)."""

import io
import json
import re
import socket
import stat
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import packages
from harness import check_ending

TIMEOUT_SECONDS = 300
KERNEL_FAULT = re.compile(r"WARNING: CPU|BUG:|Oops|Kernel panic|general protection fault")
KERNEL_OPTIONS = "loglevel=5 panic=-1 nowatchdog mitigations=off cryptomgr.notests"
# With a thread for each CPU, QEMU 7.2 can run a stale translation of code that the other CPU has
# patched, and the kernel dies on a breakpoint. Opening a perf event patches the scheduler.
EMULATOR = "tcg,thread=single"


@dataclass(frozen=True)
class Machine:
    architecture: str
    qemu: str
    kernel_options: str


# The timer checks would take a busy host for broken hardware.
X86 = Machine(
    "amd64",
    "qemu-system-x86_64 -cpu qemu64,vendor=GenuineIntel -smp 2",
    "console=ttyS0 no_timer_check tsc=reliable",
)
# With -icount, one instruction is one cycle and one nanosecond, whatever the host does.
ARM64 = Machine(
    "arm64", "qemu-system-aarch64 -M virt -cpu cortex-a57 -icount shift=0", "console=ttyAMA0"
)


@dataclass(frozen=True)
class Step:
    """What a script did. `step / "name"` is the host's copy of a file that it left."""

    status: int
    stdout: str
    stderr: str
    folder: Path
    journal: dict[str, Any]

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def opened(self, pmu: str = "cpu") -> list[dict[str, Any]]:
        """The attrs that one of the module's PMUs accepted."""
        return [attr for attr in self.journal["attrs"] if attr["pmu"] == pmu and not attr["errno"]]


def initramfs(busybox: Path) -> bytes:
    """A cpio archive in the "newc" format, with just enough to start init.sh."""
    entries = [
        ("bin", stat.S_IFDIR, b""),
        ("bin/busybox", stat.S_IFREG, busybox.read_bytes()),
        ("init", stat.S_IFREG, Path(__file__).with_name("init.sh").read_bytes()),
        ("TRAILER!!!", 0, b""),
    ]
    archive = b""
    for inode, (name, kind, data) in enumerate(entries, 1):
        fields = [inode, kind | 0o755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0]
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in header.encode(), data:
            archive += part + bytes(-len(part) % 4)
    return archive


def tar_archive(files: Mapping[str, bytes]) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name.lstrip("/"))
            member.size, member.mode = len(data), 0o755
            archive.addfile(member, io.BytesIO(data))
    return output.getvalue()


def unpack_files(data: bytes, folder: Path) -> None:
    """Takes plain files and folders only: a FIFO or a link means nothing outside the guest."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:
            if member.isdir():
                (folder / member.name).mkdir(exist_ok=True)
            elif member.isfile() and (content := archive.extractfile(member)):
                (folder / member.name).write_bytes(content.read())


def shared_libraries(program: Path) -> list[Path]:
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return [Path(path) for path in re.findall(r"(/\S+) \(0x", listing)]


class Guest:
    """A running guest. It has no network, and powers off if this process dies."""

    def __init__(self, machine: Machine, folder: Path) -> None:
        qemu, *options = machine.qemu.split()
        packages.need_program(qemu)
        tree = packages.tree(machine.architecture)
        self.folder = folder
        self.console = folder / "console"
        self.console_checked = 0
        self.installed: set[Path] = set()
        (folder / "initrd").write_bytes(initramfs(tree.busybox))

        host_end, guest_end = socket.socketpair()
        with host_end, guest_end, self.console.open("wb") as console:
            options += (
                f"-accel {EMULATOR} -m 1024 -nic none -nodefaults -display none -no-reboot "
                f"-serial stdio -chardev socket,id=steps,fd={guest_end.fileno()} "
                "-device virtio-serial-pci -device virtserialport,chardev=steps"
            ).split()
            options += ["-kernel", str(tree.kernel), "-initrd", str(folder / "initrd")]
            options += ["-append", f"{KERNEL_OPTIONS} {machine.kernel_options}"]
            self.process = subprocess.Popen(
                [qemu, *options],
                stdin=subprocess.DEVNULL,
                stdout=console,
                stderr=console,
                pass_fds=[guest_end.fileno()],
            )
            host_end.settimeout(TIMEOUT_SECONDS)
            self.port = host_end.makefile("rwb")
        self.exchange(b"")

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def exchange(self, request: bytes) -> bytes:
        """Sends bytes, and returns the guest's answer. Booting is answered too."""
        try:
            self.port.write(request)
            self.port.flush()
            return self.port.read(int(self.port.readline()))
        except (OSError, ValueError) as error:
            self.close()
            console = self.console.read_text(errors="replace")
            raise RuntimeError(f"the guest does not answer ({error}):\n{console}") from error

    def check_console(self) -> None:
        console = self.console.read_text(errors="replace")
        news, self.console_checked = console[self.console_checked :], len(console)
        assert not KERNEL_FAULT.search(news), f"the guest's kernel complains:\n{news}"

    def install(self, *programs: Path) -> None:
        """Puts programs on the guest's PATH, with their libraries.

        Files keep the paths that they have on the host, where a report can then find them.
        """
        needed = {file for program in programs for file in [program, *shared_libraries(program)]}
        files = {str(file): file.read_bytes() for file in needed - self.installed}
        self.run("\n".join(f"ln -sf '{program}' /bin" for program in programs), files=files)
        self.installed |= needed

    def run(
        self,
        script: str,
        *,
        name: str = "step",
        status: int | None = 0,
        user: str = "root",
        files: Mapping[str, bytes] = {},
        sysctls: Mapping[str, int] = {},
        timeout: int = 120,
    ) -> Step:
        """Runs a script with `sh -e` in an empty folder, and checks its status unless that is None.

        `user` is "root" or "nobody". `files` are written first, relative to that folder. `sysctls`
        name files of /proc/sys/kernel, and last for this step; perf_event_paranoid is otherwise 2.
        The script's processes are killed when it ends, or after `timeout` seconds (status 137).
        """
        runner = [
            "cd /proc/sys/kernel",
            *(f"{key}=$(cat {key}); echo {value} >{key}" for key, value in sysctls.items()),
            "[ -e /proc/lab ] && echo >/proc/lab",
            "mkdir -p /step/files; chmod 777 /step/files; cd /step/files",
            f"setsid sh -c 'echo $$ >../group; exec timeout -s KILL {timeout} su -p {user} -c "
            "\"PATH=/bin exec sh -e ../script\"' >../stdout 2>../stderr",
            "echo $? >../status",
            "read group <../group; kill -KILL -$group 2>/dev/null",
            "[ -e /proc/lab ] && cat /proc/lab >../journal",
            *(f"echo ${key} >/proc/sys/kernel/{key}" for key in sysctls),
        ]
        request = tar_archive(
            {
                "/step/run": "\n".join(runner).encode(),
                "/step/script": script.encode(),
                **{str(Path("/step/files", path)): data for path, data in files.items()},
            }
        )
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))
        unpack_files(self.exchange(b"%d\n" % len(request) + request), folder)
        self.check_console()

        journal = folder / "journal"
        step = Step(
            status=int((folder / "status").read_text()),
            stdout=(folder / "stdout").read_text(errors="backslashreplace"),
            stderr=(folder / "stderr").read_text(errors="backslashreplace"),
            folder=folder / "files",
            journal=json.loads(journal.read_text()) if journal.exists() else {},
        )
        check_ending(f"{name}: {script}", step.status, status, step.stderr)
        return step


class ModuleGuest(Guest):
    """The x86-64 guest, with the module of virtual PMUs."""

    def __init__(self, module: Path, folder: Path) -> None:
        super().__init__(X86, folder)
        self.parameters: dict[str, int | str] | None = None
        # The module needs three functions that the kernel does not export.
        symbols = self.run(
            "grep -m 3 -E ' perf_(event_overflow|event_output|output_copy_aux)$' /proc/kallsyms",
            files={"/lab.ko": module.read_bytes()},
        ).stdout
        lines = map(str.split, symbols.splitlines())
        self.addresses = {name: f"0x{address}" for address, _, name in lines}

    def load(self, **parameters: int | str) -> None:
        """Reloads the module, unless it has these parameters already."""
        if parameters == self.parameters:
            return
        self.parameters = None
        words = " ".join(
            f"{name}={int(value) if isinstance(value, bool) else value}"
            for name, value in {**parameters, **self.addresses}.items()
        )
        # The kernel only logs a parameter that it does not know, so look for each.
        checks = "".join(f"cat /sys/module/lab/parameters/{name}\n" for name in parameters)
        self.run(f"[ ! -e /proc/lab ] || rmmod lab\ninsmod /lab.ko {words}\n{checks}", name="load")
        self.parameters = parameters
