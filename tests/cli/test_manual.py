"""The help, the manual pages, the guides and the completions agree with the program."""

import re

import pytest

from harness import PMREC, SOURCE, need_program, pmrec, run

COMMANDS = re.findall(r"^  ([a-z]+)  ", pmrec("--help").stdout.split("\n\n")[1], re.MULTILINE)
GUIDES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def options_of(command):
    return set(
        re.findall(r"^  (?:-., |    )(--[a-z-]+)", pmrec(command, "-h").stdout, re.MULTILINE)
    )


def page(name):
    return (SOURCE / "docs" / "man" / f"{name}.1.scd").read_text().replace("\\", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_examples_and_a_page_with_its_options(command):
    assert f"pmrec {command}" in pmrec("help", command).stdout.split("Examples:")[1]
    assert f"*pmrec-{command}*(1)" in page("pmrec")
    # Options that several commands share are described once, on a page that the others name.
    text = page(f"pmrec-{command}")
    text += "".join(page(name) for name in set(re.findall(r"\*(pmrec[a-z-]*)\*\(1\)", text)))
    assert not options_of(command) - set(re.findall(r"--[a-z-]+", text))


@pytest.mark.parametrize("command", COMMANDS)
def test_each_help_opens_with_what_most_people_need(command):
    lines = pmrec(command, "--help").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert lines.index("Examples:") < 36, "name a few COMMON_OPTIONS"
    listed = re.findall(r"^  (?:-., |    )(--[a-z-]+)", "\n".join(lines), re.MULTILINE)
    assert len(listed) == len(set(listed))


def test_a_mistyped_command_gets_a_suggestion():
    assert "did you mean 'record'?" in pmrec("recrod", status=2).stderr


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.name)
def test_links_lead_somewhere(guide):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", guide.read_text())
    assert not [link for link in links if not (guide.parent / link).exists()]
    assert guide.name == "README.md" or f"docs/{guide.name}" in GUIDES[0].read_text()


@pytest.mark.parametrize(
    "words, expected",
    [
        (["rec"], "record"),
        (["record", "--call-g"], "--call-graph"),
        (["stat", "-e", "cs,page-f"], "cs,page-faults"),
        (["stat", "-M", "ip"], "ipc"),
    ],
)
def test_bash_completion(words, expected):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _pmrec "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = SOURCE / "docs" / "completions" / "pmrec.bash"
    assert run("bash", "-c", script, "bash", completion, PMREC, *words).stdout.strip() == expected


@pytest.mark.parametrize(
    "words, expected",
    [(["rec"], "record:"), (["record", "--"], "--call-graph"), (["stat", "-e", ""], "page-faults")],
)
def test_zsh_completion_offers(words, expected):
    script = """compset() { }; compadd() { print -l -- $choices }; _describe() { compadd }
        file=$1; shift; words=("$@"); CURRENT=$#; PREFIX=$words[-1]; () { source $file }"""
    completion = SOURCE / "docs" / "completions" / "_pmrec"
    offered = run(need_program("zsh"), "-fc", script, "zsh", completion, PMREC, *words).stdout
    assert any(line.startswith(expected) for line in offered.splitlines())
