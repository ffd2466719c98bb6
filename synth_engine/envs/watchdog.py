"""Naming the cause when an environment's code crashes, hangs or ends its process.

A watched process keeps a file in a folder that its supervisor named. It touches the file to show
that it is alive, and its last words go there. Nothing is added to an environment's steps: a thread
looks at the stacks now and then, and sees whether the same call is still under way.
"""

from __future__ import annotations

import faulthandler
import gc
import os
import re
import shutil
import signal
import sys
import sysconfig
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType
from typing import TextIO

from synth_engine.errors import PolicyscopeError

FOLDER_SETTING = "POLICYSCOPE_WATCH_FOLDER"
PATIENCE_SETTING = "POLICYSCOPE_STEP_SECONDS"
STEP_SECONDS = 10.0
# What a step may take once its run should have ended.
HURRIED_SECONDS = 2.0
TICK_SECONDS = 0.25
# How many steps' time each method may take. Data and models are loaded outside `step`.
_ALLOWANCES = {"step": 1, "reset": 2, "render": 2, "close": 2, "__init__": 6}
# Native code that holds Python's lock stops the watching thread too, and so does a large import.
_SILENCE_ALLOWANCE = 3
_MEMORY = Path("/dev/shm")

_refused: Mapping[str, str] = {}
# The note of each import or environment that is being made, and the thread that is at it.
_being_made: dict[Path, int] = {}


def patience() -> float:
    return float(os.environ.get(PATIENCE_SETTING) or STEP_SECONDS)


def new_folder() -> Path:
    """In memory where there is such a place, so that a full disk stops no process from starting."""
    memory = _MEMORY if os.access(_MEMORY, os.W_OK) else None
    return Path(tempfile.mkdtemp(prefix="policyscope-", dir=memory))


def clear_up(folder: Path, leader: int) -> None:
    """A group that is killed takes along the process that would have freed its pool's locks."""
    shutil.rmtree(folder, ignore_errors=True)
    for lock in _MEMORY.glob(f"sem.loky-{leader}-*"):
        lock.unlink(missing_ok=True)


def watched_in() -> Path | None:
    return Path(named) if (named := os.environ.get(FOLDER_SETTING)) else None


def begin_group(folder: Path, outlive_supervisor: Callable[[], object]) -> None:
    """In a supervisor's new child: lead a watched process group, which ends with the supervisor."""

    def end_with_supervisor() -> None:
        with suppress(OSError):
            outlive_supervisor()
        clear_up(folder, os.getpid())
        os.killpg(0, signal.SIGKILL)

    os.setsid()
    os.environ[FOLDER_SETTING] = str(folder)
    start()
    threading.Thread(target=end_with_supervisor, daemon=True).start()


def start() -> None:
    """Watch this process, if it has a supervisor. Its children inherit the supervisor."""
    if folder := watched_in():
        last_words = (folder / f"{os.getpid()}.process").open("a", errors="backslashreplace")
        faulthandler.enable(last_words, all_threads=False)
        threading.Thread(target=_watch, args=(folder, last_words), daemon=True).start()


def cause() -> str | None:
    """Why a process with the same supervisor as this one ended, if it left word."""
    folder = watched_in()
    return Watch(folder).cause() if folder else None


def ending(status: int) -> str:
    """What to say of a process that left no word."""
    if status == -signal.SIGKILL:
        return "The process was killed. It may have run out of memory."
    if status < 0:
        return f"The process was ended by a signal ({signal.strsignal(-status)})."
    return f"The environment ended its process, with exit status {status}."


def exit_cause(error: SystemExit) -> str:
    calls = traceback.extract_tb(error.__traceback__)[::-1]
    place = _place((call.filename, call.lineno, call.name) for call in calls)
    return f"The environment called sys.exit({error.code!r}){place}."


@contextmanager
def making(name: str) -> Iterator[None]:
    """Leaves word of what is being made, so that the next process can be told not to try."""
    if name in _refused:
        raise PolicyscopeError(_refused[name])
    if not (folder := watched_in()):
        yield
        return
    note = folder / f"{time.monotonic_ns()}-{threading.get_ident()}.making"
    _being_made[note] = threading.get_ident()
    try:
        with suppress(OSError):
            note.write_text(name)
        yield
    finally:
        del _being_made[note]
        note.unlink(missing_ok=True)


def refuse(causes: Mapping[str, str]) -> None:
    """From now on, making one of these gives its cause as an error."""
    global _refused
    _refused = causes


class Watch:
    """The supervisor's side."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._looked_at = time.monotonic()
        self._silences: dict[Path, tuple[int, float]] = {}

    def hurry(self, wanted: bool) -> None:
        with suppress(OSError):
            (Path.touch if wanted else Path.unlink)(self.folder / "hurry")

    def end_silent(self, group: int) -> None:
        """End the processes of this group that give no sign of life. Call it every second."""
        now = time.monotonic()
        # A longer gap means that the supervisor stood still as well.
        passed, self._looked_at = min(now - self._looked_at, 1.0), now
        most = _SILENCE_ALLOWANCE * _patience_in(self.folder)
        for file in self.folder.glob("*.process"):
            with suppress(OSError):
                touched = file.stat().st_mtime_ns
                before, silence = self._silences.pop(file, (0, 0.0))
                silence = silence + passed if touched == before else 0.0
                self._silences[file] = touched, silence
                if silence > most and os.getpgid(int(file.stem)) == group:
                    with file.open("a") as last_words:
                        last_words.write(f"The environment hung for {most:g} s in native code\n")
                    os.kill(int(file.stem), signal.SIGABRT)

    def cause(self) -> str | None:
        for file in self.folder.glob("*.process"):
            if said := file.read_text(errors="replace"):
                calls = re.findall(r'File "(.*)", line (\d+) in (.*)', said)
                what = re.sub(r"Fatal Python error: (.*)", r"The process crashed (\1)", said)
                return f"{what.splitlines()[0]}{_place(calls)}."
        return None

    def was_making(self) -> str | None:
        notes = sorted(self.folder.glob("*.making"))
        return notes[-1].read_text() if notes else None


def _patience_in(folder: Path) -> float:
    return min(patience(), HURRIED_SECONDS) if (folder / "hurry").exists() else patience()


def _watch(folder: Path, last_words: TextIO) -> None:
    # Holding a frame keeps a later call from being mistaken for it. Ticks are counted and not
    # timed, so that a process that was suspended has not hung.
    ages: dict[object, float] = {}
    while True:
        time.sleep(TICK_SECONDS)
        os.utime(last_words.fileno())
        try:
            calls = list(_calls_under_way())
        except Exception:
            # Other threads' frames change meanwhile. To stop here would look like a hang.
            continue
        ages = {call: ages.get(call, -TICK_SECONDS) + TICK_SECONDS for call, _, _ in calls}
        for call, method, innermost in calls:
            if ages[call] and ages[call] >= _ALLOWANCES[method] * _patience_in(folder):
                what = "making it" if method == "__init__" else f"one call of {method}"
                stack = [(at.f_code, line) for at, line in traceback.walk_stack(innermost)]
                place = _place((code.co_filename, line, code.co_name) for code, line in stack)
                with suppress(OSError):
                    said = f"The environment hung: {what} took over {ages[call]:g} s{place}"
                    print(said, file=last_words, flush=True)
                os._exit(1)


def _calls_under_way() -> Iterator[tuple[object, str, FrameType]]:
    """What tells each call from all others, its method, and the innermost frame of its thread."""
    environment = getattr(sys.modules.get("gymnasium"), "Env", ())
    frames = _innermost_frames()
    for note, thread in _being_made.copy().items():
        if thread in frames:
            yield note, "__init__", frames[thread]
    for innermost in frames.values():
        frame: FrameType | None = innermost
        while frame:
            method = frame.f_code.co_name
            if method in _ALLOWANCES and issubclass(type(frame.f_locals.get("self")), environment):
                yield frame, method, innermost
            frame = frame.f_back


def _innermost_frames() -> dict[int, FrameType]:
    # In early releases of Python 3.11, a collection inside this call can deadlock the interpreter.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return sys._current_frames()
    finally:
        if was_collecting:
            gc.enable()


def _place(calls: Iterable[tuple[str, object, str]]) -> str:
    """The innermost of these calls, leaving out the standard library's."""
    standard = sysconfig.get_path("stdlib")
    for file, line, function in calls:
        if "-packages" in file or not file.startswith((standard, "<frozen")):
            return f", in {function} at {Path(file).name}, line {line}"
    return ""
