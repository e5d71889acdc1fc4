"""--version, --help and completion, for every command that the binary has."""

import os
import pty
import re
import shlex
import subprocess
from contextlib import suppress

import pytest

from tests.e2e.offline import cli_fixture  # noqa: F401
from tests.lab.berth import binary

SHELLS = ["bash", "zsh", "fish"]


def section(text, title):
    found = re.search(rf"^{title}:\n((?:(?:  .*)?\n)*)", text + "\n", re.MULTILINE)
    return found[1] if found else ""


def flags_in(text):
    names = re.findall(r"^  (-\S+)", section(text, "Options"), re.MULTILINE)
    return {name for each in names for name in each.split(",")}


def subcommands_in(text):
    return re.findall(r"^  (\w\S*)", section(text, "Subcommands"), re.MULTILINE)


@pytest.fixture(scope="module")
def helps():
    """By command, such as ("plugins", "new")."""

    def walk(*path):
        text = subprocess.check_output([binary(), *path, "--help"], text=True)
        yield path, text
        for name in subcommands_in(text):
            yield from walk(*path, name)

    found = dict(walk())
    assert {(), ("serve",), ("plugins", "new"), ("completion",)} <= found.keys()
    return found


def examples_in(text):
    """The arguments that each example gives to berth."""
    for line in section(text, "Examples").replace("\\\n", " ").strip().splitlines():
        (arguments,) = re.findall(r"\bberth ([^|>)#]*)", line)
        yield shlex.split(arguments)


def test_version(cli):
    assert cli.text("--version") == "berth 0.2.0\n"


def test_every_command_has_an_example_of_itself(helps):
    for path, text in helps.items():
        assert any(tuple(words[: len(path)]) == path for words in examples_in(text)), path


def test_the_examples_use_only_flags_that_exist(helps):
    for text in helps.values():
        for words in examples_in(text):
            path = max((each for each in helps if tuple(words[: len(each)]) == each), key=len)
            assert path, words
            used = {word.partition("=")[0] for word in words if re.match(r"-.", word)}
            assert used <= flags_in(helps[path]), words


def test_an_unknown_shell_is_refused(cli):
    assert "csh not in {bash,zsh,fish}" in cli.error("completion", "csh")


def press_tab(shell, cli, lines):
    """Types each line and Tab into a real shell. Returns the arguments that berth then gets."""
    script = cli.write(f"berth.{shell}", cli.text("completion", shell))
    command, setup = {
        "bash": (["bash", "--norc"], 'berth() { echo "RAN:$*:"; }'),
        "zsh": (["zsh", "-f"], 'berth() { echo "RAN:$*:"; }; autoload compinit; compinit -Du'),
        "fish": (["fish", "--no-config"], 'function berth; echo "RAN:$argv:"; end'),
    }[shell]
    ours, theirs = pty.openpty()
    env = cli.env | {"TERM": "vt100"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    output = b""
    on_a_terminal = ["setsid", "--ctty", "--wait", "timeout", "--foreground", "-sKILL", "120"]
    with subprocess.Popen([*on_a_terminal, *command], cwd=cli.dir, env=env, **streams):
        os.close(theirs)
        typed = [setup, f"source ./{script}", *(f"{line}\t" for line in lines), "exit\n"]
        os.write(ours, "\n".join(typed).encode())
        with suppress(OSError):  # As Linux reports the end.
            while chunk := os.read(ours, 1 << 16):
                output += chunk
    os.close(ours)
    return re.findall(r"RAN:([^$\r\n]*):\r", output.decode())


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_files(shell, cli):
    cli.write("workloads.yaml", "")
    expected = {
        "berth expl": "explain",
        "berth explain --all": "explain --all-namespaces",
        "berth explain -o ht": "explain -o html",
        "berth serve --mode=adv": "serve --mode=advise",
        "berth serve --log-level de": "serve --log-level debug",
        "berth simulate -f work": "simulate -f workloads.yaml",
        "berth simulate --context work": "simulate --context work",
        "berth get -A clu": "get -A clusters",
        "berth plugins ne": "plugins new",
        "berth plugins new Mine --d": "plugins new Mine --dir",
        "berth plugins --config new --ou": "plugins --config new --output",
    }
    ran = [line.removesuffix("=") for line in press_tab(shell, cli, expected)]
    assert ran == list(expected.values())


def test_completion_offers_every_flag_and_subcommand(helps, cli):
    script = cli.write("berth.bash", cli.text("completion", "bash"))

    def offered(*words):
        ask = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _berth; echo ${COMPREPLY[@]}'
        return set(cli.text("-c", ask, f"./{script}", "berth", *words, program="bash").split())

    for path, text in helps.items():
        assert offered(*path, "-") == flags_in(text), path
        assert offered(*path, "") >= set(subcommands_in(text)), path
