"""Recorders and programs that a test talks to while they run."""

import os
import select
import signal
import subprocess
from pathlib import Path

from harness import PMREC, check_ending, pmrec_json, wait_until

TIMEOUT = 120


class Process(subprocess.Popen):
    """A process in a group of its own, all of which is killed when the `with` block is left."""

    def __init__(self, *command, **options):
        options.setdefault("stdout", subprocess.PIPE)
        super().__init__(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            **options,
        )

    def __exit__(self, *details):
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        return super().__exit__(*details)

    def reach_wait(self, stream=None):
        """Returns when the workload has come to its next `wait`."""
        stream = stream or self.stdout
        while select.select([stream], [], [], TIMEOUT)[0] and (line := stream.readline()):
            if line == b"waiting\n":
                return
        raise AssertionError("the workload never came to wait")

    def proceed(self):
        self.stdin.write(b"\n")

    def finish(self, status=0):
        """Ends its input, checks its exit status, and returns what it wrote to standard error."""
        errors = self.communicate(timeout=TIMEOUT)[1].decode()
        check_ending(self.args, self.returncode, status, errors)
        return errors


class Recorder(Process):
    """`pmrec record` with a control FIFO."""

    def __init__(self, *arguments, **options):
        super().__init__(PMREC, "record", "--control", "fifo:control,ack", *arguments, **options)

    def tell(self, command):
        """Returns when the command has been carried out."""
        wait_until(lambda: Path("ack").exists() or self.poll() is not None, "the control FIFO")
        assert self.poll() is None, self.stderr.read().decode()
        with open("ack", "r+b", 0) as replies, open("control", "r+b", 0) as commands:
            commands.write(f"{command}\n".encode())
            assert select.select([replies], [], [], TIMEOUT)[0], f"no answer to {command}"
            assert replies.read(4) == b"ack\n"


def script(*arguments):
    """The lines of `pmrec script`, as dictionaries."""
    return pmrec_json("script", *arguments)


def samples_of(trace, *arguments):
    """What tells each sample of a trace from every other."""
    lines = script("-F", "tid,time", *arguments, trace)
    return [(line["tid"], line["time_ns"]) for line in lines]


def earlier_traces():
    """The snapshots, or the traces before the last of a rotation, oldest first."""
    return sorted(Path().glob("trace.pmr." + "[0-9]" * 16))
