"""Keeps CPython busy with ordinary work: interpreter.py ROUNDS. A round takes about 50 ms."""

import json
import random
import re
import sys


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round(seed: int) -> int:
    generator = random.Random(seed)
    rows = [{"id": i, "name": f"item {generator.random()}", "tags": [i % 7]} for i in range(6000)]
    text = json.dumps(rows)
    numbers = sorted(re.findall(r"\d+", text), key=len)
    return len(json.loads(text)) + len({number[:4] for number in numbers}) + fibonacci(25)


if __name__ == "__main__":
    for round_number in range(int(sys.argv[1])):
        one_round(round_number)
