"""Run the binary named by $TABLEMEND, and read what it printed."""

import json
import os
import re
import subprocess
from dataclasses import dataclass

HANG_SECONDS = 300
SANITIZER_REPORT = re.compile(r"^(==\d+==|SUMMARY: \w+Sanitizer|\S+: runtime error:)", re.MULTILINE)
GLIB_COMPLAINT = re.compile(r"-(CRITICAL|WARNING) \*\*")


@dataclass(repr=False)
class Result:
    """The exit status and the output of one run."""

    arguments: list[str]
    status: int
    stdout: str
    stderr: str

    def __repr__(self):
        return f"<tablemend {self.arguments[:1]}, status {self.status}>"

    def __str__(self):
        return (f"tablemend {' '.join(self.arguments)}\nstatus {self.status}\n"
                f"-- stdout\n{self.stdout[:3000]}\n-- stderr\n{self.stderr[:6000]}")

    def expect(self, status):
        """Require an exit status, and return the result."""
        assert self.status == status, str(self)
        return self

    def expect_error(self, *words):
        """Require status 2 and a single error, whose lines hold each of `words`."""
        self.expect(2)
        assert len(re.findall("^tablemend: error: ", self.stderr, re.MULTILINE)) == 1, str(self)
        message = self.stderr[self.stderr.index("tablemend: error: "):]
        for word in words:
            assert word in message, f"the error does not mention {word}\n{self}"
        return self

    @property
    def _lines(self):
        """The JSON Lines on stdout, which must be valid UTF-8."""
        return [json.loads(line) for line in self.stdout.encode().splitlines()]

    @property
    def run(self):
        """The last line, which must be the only one about the whole run, and have its status."""
        *others, last = self._lines
        assert last["type"] == "run" and last["status"] == self.status, str(self)
        assert all(entry["type"] != "run" for entry in others), str(self)
        return last

    @property
    def objects(self):
        """The lines before that one, without the durations, which differ from run to run."""
        lines = self._lines
        if lines and self.status >= 0:
            assert self.run == lines.pop()
        return [{name: value for name, value in entry.items() if name != "seconds"}
                for entry in lines]

    @property
    def durations(self):
        return [entry["seconds"] for entry in self._lines if entry["type"] == "table"]

    @property
    def rows(self):
        return [entry for entry in self.objects if entry["type"] == "row"]

    @property
    def tables(self):
        return {entry["table"]: entry for entry in self.objects if entry["type"] == "table"}

    @property
    def verdicts(self):
        return {name: summary["verdict"] for name, summary in self.tables.items()}


def environment(**variables):
    """This process's environment without the user's own database settings."""
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("PG", "MYSQL", "MARIADB", "ODBC", "TRINO_",
                                         "TABLEMEND_SERVERS"))}
    # MariaDB's library would read the machine's certificates for each connection, which is slow.
    return {**inherited, "HOME": "/nonexistent", "LC_ALL": "C.UTF-8", "SSL_CERT_FILE": os.devnull,
            "ODBCSYSINI": os.path.join(os.path.dirname(__file__), "odbc"), "no_proxy": "*",
            **variables}


def optimized():
    """Return the build without sanitizers, which starts faster, or else the only build."""
    return os.environ.get("TABLEMEND_OPTIMIZED") or os.environ["TABLEMEND"]


def run(*arguments, cwd=None, stdout=subprocess.PIPE, binary=None, **variables):
    """Run tablemend with further environment `variables`. A crash or a hang fails the test."""
    arguments = [str(argument) for argument in arguments]
    process = subprocess.run(
        [os.path.abspath(binary or os.environ["TABLEMEND"]), *arguments], cwd=cwd,
        env=environment(**variables), stdin=subprocess.DEVNULL, stdout=stdout,
        stderr=subprocess.PIPE, timeout=HANG_SECONDS)
    result = Result(arguments, process.returncode, _text(process.stdout), _text(process.stderr))
    assert not SANITIZER_REPORT.search(result.stderr), str(result)
    assert not GLIB_COMPLAINT.search(result.stderr), str(result)
    assert result.status in (0, 1, 2), str(result)
    return result


def _text(output):
    return (output or b"").decode(errors="surrogateescape")
