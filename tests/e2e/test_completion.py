"""contrib/completion.bash"""

import os
import re
import subprocess

from support import program
from support.examples import ROOT


def complete(*words):
    """What bash would offer for the last word; "default" and "dirnames" stand for files."""
    script = """source "$0"; compopt() { echo "$2"; }
                COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _tablemend "$1"; echo "${COMPREPLY[@]}"
             """
    return subprocess.run(
        ["bash", "-c", script, ROOT / "contrib/completion.bash", os.environ["TABLEMEND"], *words],
        env=program.environment(), capture_output=True, text=True, check=True).stdout.split()


def test_every_option_is_offered():
    table = (ROOT / "src/cli/options.c").read_text()
    assert complete("diff", "-") == ["--" + name for name in re.findall(r'\n    \{"(.*?)"', table)]


def test_commands_values_and_files():
    assert complete("-v", "") == ["diff", "plan", "apply", "watch"]
    assert complete("apply", "--triggers", "") == ["refuse", "fire", "skip", "override"]
    assert complete("apply", "--foreign-keys", "") == ["check", "skip"]
    assert complete("apply", "--max-deletes", "=") == ["all"]
    assert complete("diff", "--format", "=", "j") == ["jsonl"]
    assert complete("diff", "-t", "") == []
    assert complete("apply", "--undo", "") == ["dirnames"]
    assert complete("--job", "") == complete("diff", "--trim", "a") == ["default"]
