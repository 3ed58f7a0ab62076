"""Which skips CI accepts: see allowed_skips.txt."""

import os
import re
from pathlib import Path

LIST = Path(__file__).with_name("allowed_skips.txt")


def is_failure(reason: str) -> bool:
    if os.environ.get("CI") != "true":
        return False
    patterns = [line for line in LIST.read_text().splitlines() if line and line[0] != "#"]
    return not any(re.fullmatch(pattern, reason) for pattern in patterns)


def explain(reason: str) -> str:
    return f"skipped because '{reason}', which tests/{LIST.name} does not allow in CI"
