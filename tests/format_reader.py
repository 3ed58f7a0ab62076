"""A second reader of traces, which knows only what docs/format.md says.

It takes the tables' columns from that page, so the page cannot drift from the format unnoticed.
"""

import io
import itertools
import re
import struct
from pathlib import Path

import xxhash
import zstandard

WORD = 2**64
REQUIRED = 1
# How many columns pmrec 1.0.0 knows of each table that it knows.
COLUMNS_OF_1_0_0 = dict(enumerate([2, 2, 8, 3, 6, 2, 3, 12, 4, 2, 2, 5, 8, 9, 31, 7, 5, 4], 1))
SPECIFICATION = Path(__file__).resolve().parent.parent / "docs" / "format.md"


class Refused(Exception):
    """The trace has a required table that the reader does not know."""


def tables():
    """{number: (name, [(column, is bytes, table referred to)])}"""
    text = SPECIFICATION.read_text().split("## Tables")[1].split("###")[0]
    found = {}
    for number, name, columns in re.findall(r"^\| (\d+) \| (\w+)[^|]*\| (.*) \|$", text, re.M):
        described = [(c.split()[0], "*" in c, c.partition("→")[2]) for c in columns.split(", ")]
        found[int(number)] = (name, described)
    return found


def tables_of_1_0_0():
    """The same, as the first release knows them."""
    return {
        number: (name, described[: COLUMNS_OF_1_0_0[number]])
        for number, (name, described) in tables().items()
        if number in COLUMNS_OF_1_0_0
    }


def varint(source):
    value = shift = 0
    while (byte := source.read(1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift


def stream(source, length):
    stored = source.read(varint(source))
    return stored if len(stored) == length else zstandard.decompress(stored, length)


def packed_numbers(source, count):
    zigzag = varint(source)
    base = (zigzag >> 1) ^ -(zigzag & 1)
    steps = [varint(source) for _ in range(source.read(1)[0])]
    dictionary = [base + distance for distance in itertools.accumulate(steps)]
    indices = stream(source, count) if dictionary else b"\xff" * count
    escapes = [base] * indices.count(255)
    for byte in range(source.read(1)[0]):
        plane = stream(source, len(escapes))
        escapes = [value + (part << 8 * byte) for value, part in zip(escapes, plane)]
    escapes = iter(escapes)
    return [(next(escapes) if index == 255 else dictionary[index]) % WORD for index in indices]


def undo(transform, numbers, first_id, columns):
    value = highest = 0
    lanes = {}
    for row, x in enumerate(numbers):
        if transform == 1:
            value = (value + x) % WORD
        elif transform == 2:
            lane = (columns[1][row] * 16 + columns[0][row]) % 4096
            value = lanes[lane] = (lanes.get(lane, value) + x) % WORD
        elif transform == 3 and x >> 63:
            value = highest = (highest - x) % WORD
        elif transform == 4:
            value = x - 1 if x else first_id + row - 1
        else:
            value = x
        yield value


def rows(payload, described):
    source = io.BytesIO(payload)
    first_id, count = varint(source), varint(source)
    columns = [[b"" if is_bytes else 0] * count for _, is_bytes, _ in described]
    while source.tell() < len(payload):
        number = varint(source)
        column = io.BytesIO(source.read(varint(source)))
        if number >= len(described):
            continue
        transform = column.read(1)[0]
        values = list(undo(transform, packed_numbers(column, count), first_id, columns))
        if described[number][1]:
            data = io.BytesIO(stream(column, sum(values)))
            values = [data.read(length) for length in values]
        columns[number] = values
    return first_id, zip(*columns)


def chunks(data):
    assert data[:12] == b"\x89PMREC\r\n\x01\0\0\0"
    assert data[12:16] == struct.pack("<Q", xxhash.xxh64_intdigest(data[:12]))[:4]
    position, expected = 16, 0
    while position < len(data):
        header = struct.unpack_from("<4sHHIIIQI", data, position)
        magic, table, flags, sequence, epoch, size, checksum, seal = header
        payload = data[position + 32 : position + 32 + size]
        assert (magic, sequence, checksum) == (
            b"\xfaPMC",
            expected,
            xxhash.xxh64_intdigest(payload),
        )
        assert seal == xxhash.xxh64_intdigest(data[position : position + 28]) % 2**32
        position, expected = position + 32 + size, expected + 1
        assert (table == 0) == (position == len(data))
        if table:
            yield table, flags, epoch, payload


def read(path, schemas=None):
    """{table: [row]} of a complete trace. A row is a dictionary, with rows in place of ids."""
    schemas = schemas or tables()
    trace = {name: [] for name, _ in schemas.values()}
    ids = {}
    for table, flags, epoch, payload in chunks(Path(path).read_bytes()):
        if table not in schemas:
            if flags & REQUIRED:
                raise Refused(table)
            continue
        name, described = schemas[table]
        first_id, values = rows(payload, described)
        for index, row_values in enumerate(values):
            row = {}
            for (column, _, target), value in zip(described, row_values):
                scope = None if target == "events" else epoch
                row[column] = (ids[scope, target, value] if value else None) if target else value
            trace[name].append(row)
            ids[None if name == "events" else epoch, name, first_id + index] = row
    return trace
