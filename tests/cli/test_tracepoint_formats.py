"""What `pmrec script` makes of a tracepoint's format: arrays of bytes, and formats that lie."""

import struct

import pytest

import perf_data as made
from harness import need_feature, pmrec, pmrec_json

ADDRESS = bytes([10, 0, 0, 5])
FIELDS = [("int n", 4, 4), ("__u8 addr[4]", 8, 4), ("char name[4]", 12, 4)]
DATA = struct.pack("<i", -7) + ADDRESS + b"ab\0x"
# The second makes libtraceevent divide by zero when n is 0.
DIVISIONS = ['"%d", REC->n', '"%d", 9000 / REC->n']


def write(fields, print_format, data=DATA, edit=lambda text: text):
    need_feature("traceevent")
    text = edit(made.tracepoint_format(1, fields, print_format))
    return made.write_raw_tracepoints([text], [(0, data)])


@pytest.mark.parametrize(
    "declaration, print_format, value",
    [
        ("__u8 a[4]", '"%pI4", REC->a', list(ADDRESS)),
        ("u8 a[4]", '"unused"', list(ADDRESS)),
        ("s8 a[4]", '"unused"', list(ADDRESS)),
        ("unsigned char a[4]", '"%d", REC->a[3]', list(ADDRESS)),
        ("char a[4]", '"%pI4", REC->a', list(ADDRESS)),
        ("char a[4]", '"%s", __print_hex(REC->a, 4)', list(ADDRESS)),
        ("char a[4]", '"unused"', "\n"),
        ("u8 a[4]", '"%s", REC->a', "\n"),
    ],
)
def test_an_array_of_bytes_is_text_only_if_it_is_used_as_text(declaration, print_format, value):
    (sample,) = pmrec_json("script", write([(declaration, 4, 4)], print_format, ADDRESS))
    assert sample["fields"] == {"a": value}


def test_a_dynamic_array_of_bytes_keeps_its_zeros():
    data = struct.pack("<HH", 8, 4) + ADDRESS
    in_hex = '"%s", __print_hex(__get_dynamic_array(a), 4)'
    path = write([("__data_loc u8[] a", 4, 4)], in_hex, data)
    (sample,) = pmrec_json("script", path)
    assert (sample["fields"], sample["trace"]) == ({"a": list(ADDRESS)}, "0a 00 00 05")


def test_a_sound_format_is_printed_without_a_warning():
    sound = '"%d%% %pI4 %.*s %s", REC->n * 2, REC->addr, 1, REC->name, REC->n ? "y" : "n"'
    result = pmrec("script", "-F", "trace", write(FIELDS, sound))
    assert result.stdout.strip() == "-14% 10.0.0.5 a y"
    assert "tracepoint" not in result.stderr and "name=value" not in result.stderr


@pytest.mark.parametrize(
    "damaged",
    [
        '"%d", REC->m',
        '"%d", jiffies - REC->n',
        '"%d", REC->n ^ 1',
        '"%d", REC->addr[9]',
        '"%d", REC->name',
        '"%d %d", REC->n',
        '"%d", REC->n, REC->n',
        '"%y", REC->n',
        '"%s", REC->n',
        '"%s", __get_str(name)',
        '"%s", __print_hex(REC->addr, 64)',
        '"%s", no_such_function(REC->n)',
        '"%s", __print_hex(REC->n, 2000000000)',
        '"%s", __print_array(REC->n, 200000000, 8)',
        '"%pM", REC->addr',
    ],
)
def test_fields_are_listed_where_the_print_format_would_give_nonsense(damaged):
    result = pmrec("script", "-F", "trace", write(FIELDS, damaged))
    assert result.stdout.strip().startswith("n=-7 addr={10,0,0,5} name=")
    assert "the fields of s:e1 are shown as name=value" in result.stderr


@pytest.mark.parametrize(
    "old, new",
    [
        ("offset:8", "offset:6"),
        ("offset:4", "offset:2"),
        ("name[4]", "addr[4]"),
        ("addr[4]", "addr[3]"),
        ("offset:12", "offzet:12"),
    ],
)
def test_fields_that_cannot_be_right_are_shown_as_bytes(old, new):
    path = write(FIELDS, '"%d", REC->n', edit=lambda text: text.replace(old, new))
    result = pmrec("script", "-F", "trace", path)
    assert result.stdout.strip().startswith("raw=01000000" + DATA.hex())
    assert "tracepoint fields are shown as raw bytes" in result.stderr


def test_numbers_are_printed_as_c_does():
    need_feature("traceevent")
    fields = [("int n", 4, 4), ("unsigned long a[2]", 8, 16), ("short s", 24, 2)]
    conversions = r'"%d %5u|%05d %hhd %hu %#x %-4d| %08lx %lld %p %ps 100%% \"%s\""'
    arguments = "REC->n, " * 7 + "REC->a[0], ((unsigned long)(REC->a[1])), REC->a[0], REC->a[1], "
    arguments += 'REC->s ? __print_symbolic(REC->s, { 1, "one, two" }) : "none"'
    text = made.tracepoint_format(1, fields, f"{conversions}, {arguments}")
    values = [(-7, 0, 2**64 - 2, 0), (300, 0xABC, 5, 1), (300, 0xABC, 5, 0)]
    samples = [(0, struct.pack("<iQQh", *row)) for row in values]
    shown = pmrec("script", "-F", "trace", made.write_raw_tracepoints([text], samples)).stdout
    assert shown.splitlines() == [
        "-7 4294967289|-0007 -7 65529 0xfffffff9 -7  | 00000000 -2 (nil) 0xfffffffffffffffe"
        ' 100% "none"',
        '300   300|00300 44 300 0x12c 300 | 00000abc 5 0xabc 0x5 100% "one, two"',
        '300   300|00300 44 300 0x12c 300 | 00000abc 5 0xabc 0x5 100% "none"',
    ]


def test_a_crash_in_a_later_batch_costs_only_its_own_event():
    need_feature("traceevent")
    samples = [(n % 2, 0 if n == 2501 else n + 1) for n in range(5000)]
    result = pmrec("script", "-F", "trace", made.write_tracepoints(DIVISIONS, samples))
    lines = result.stdout.splitlines()
    assert lines[0::2] == [str(n + 1) for n in range(0, 5000, 2)]
    assert lines[1:2501:2] == [str(9000 // (n + 1)) for n in range(1, 2501, 2)]
    assert all(line.startswith("raw=") for line in lines[2501::2]) and "crashed" in result.stderr
