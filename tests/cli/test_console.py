import io
import sys
import time

from gpucta.cli import console


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_lasting_task_gets_a_bar_and_a_brief_one_does_not(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Terminal())
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(console, "PATIENCE", 60)
    progress = console.ConsoleProgress()
    with progress.task("Brief", 1) as advance:
        advance(1)
    assert screen.getvalue() == ""

    monkeypatch.setattr(console, "PATIENCE", 0)
    deadline = time.monotonic() + 30
    with progress.task("Testing [x]", 4) as advance:
        advance(1)
        while "25%" not in screen.getvalue() and time.monotonic() < deadline:
            time.sleep(0.02)
    assert "Testing [x]" in screen.getvalue()
    assert "25%" in screen.getvalue()
