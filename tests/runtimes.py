"""Finds the runtimes of tests/runtimes.txt, which tests/install-runtimes has installed."""

import os
from pathlib import Path


def find_runtime(name: str) -> Path | None:
    """The folder of a runtime, such as "python3.12", with bin/ in it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    usual = [cache / "pmrec-runtimes", Path("/var/cache/pmrec-runtimes")]
    for folder in [Path(os.environ["PMREC_RUNTIMES"])] if "PMREC_RUNTIMES" in os.environ else usual:
        if os.path.exists(folder / name / "installed"):
            return folder / name
    return None
