"""Run `tablemend watch` in the background, wait for what it prints, and pass its gate."""

import json
import os
import signal
import subprocess
import threading
from types import SimpleNamespace

from support import program
from support.changes import reported


class Watch:
    """Watches a pair while its `with` block runs. `lines` are the JSON objects printed so far."""

    def __init__(self, pair, *options, source=None, target=None, **variables):
        self._arguments = ["watch", "--format", "jsonl", *map(str, options),
                           source or pair.source.url(), target or pair.target.url()]
        self._variables = variables
        self._printed = threading.Condition()
        self._output, self._log = [], []
        self._open_streams = 2
        self._seen = 0
        self.lines = []

    def __enter__(self):
        self._process = subprocess.Popen(
            [os.path.abspath(os.environ["TABLEMEND"]), *self._arguments], text=True,
            env=program.environment(**self._variables), stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self._readers = [threading.Thread(target=self._read, args=streams) for streams in
                         ((self._process.stdout, self._output), (self._process.stderr, self._log))]
        for reader in self._readers:
            reader.start()
        return self

    def __exit__(self, *exception):
        self._process.kill()
        for reader in self._readers:
            reader.join()
        self._process.__exit__(*exception)
        assert not program.SANITIZER_REPORT.search(self.log), str(self)

    def __str__(self):
        return f"-- stdout\n{''.join(self._output[-40:])}-- stderr\n{''.join(self._log[-40:])}"

    @property
    def log(self):
        return "".join(self._log)

    @property
    def statuses(self):
        return [line for line in self.lines if line["type"] == "status"]

    @property
    def confirmed(self):
        """The changes that were printed as they were confirmed, in the form of reported()."""
        rows = [line for line in self.lines if line["type"] == "row" and "time" in line]
        return reported(SimpleNamespace(rows=rows))

    def wait_for(self, kind, **fields):
        """Return the next line of that type with these fields, and go on from there."""
        def find():
            while self._seen < len(self.lines):
                line = self.lines[self._seen]
                self._seen += 1
                if line.items() >= {"type": kind, **fields}.items():
                    return line
            return None

        return self._wait(find, f"{kind} {fields}")

    def wait_for_verdict(self, verdict, **fields):
        return self.wait_for("status", verdict=verdict, **fields)

    def wait_for_log(self, text, times=1):
        self._wait(lambda: self.log.count(text) >= times, repr(text))

    def send(self, number=signal.SIGINT):
        self._process.send_signal(number)

    def gate(self, number=signal.SIGINT):
        """Send the signal, and return the result with only the final report as its output."""
        self.send(number)
        return self.finish()

    def finish(self):
        self._wait(lambda: not self._open_streams, "the end")
        final = [i for i, line in enumerate(self.lines) if line.get("final")]
        report = self._output[final[0] + 1:] if final else self._output
        result = program.Result(self._arguments, self._process.wait(), "".join(report), self.log)
        assert not program.SANITIZER_REPORT.search(result.stderr), str(result)
        assert not program.GLIB_COMPLAINT.search(result.stderr), str(result)
        assert result.status in (0, 1, 2), str(result)
        return result

    def _read(self, stream, texts):
        try:
            for text in stream:
                with self._printed:
                    texts.append(text)
                    if texts is self._output:
                        self.lines.append(json.loads(text))
                    self._printed.notify()
        finally:
            with self._printed:
                self._open_streams -= 1
                self._printed.notify()

    def _wait(self, condition, wanted):
        found = None

        def is_over():
            nonlocal found
            found = condition()
            return found or not self._open_streams

        with self._printed:
            self._printed.wait_for(is_over, program.HANG_SECONDS)
        assert found, f"the watch did not print {wanted}\n{self}"
        return found
