"""Single keys, and the user's editor."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping

from expcap.base.errors import ExpcapError

END = ""  # What `read_key` returns once no more can come.
_OTHER = "\0"
_ESCAPE_TAIL_SECONDS = 0.05
_DEFAULT_EDITOR = "notepad" if sys.platform == "win32" else "vi"

if sys.platform == "win32":
    import msvcrt

    def read_key(prompt: Callable[[], None]) -> str:
        prompt()
        key = msvcrt.getwch()
        if key in "\0\xe0":  # An arrow or function key, whose second half looks like a letter.
            msvcrt.getwch()
            return _OTHER
        return END if key in "\x03\x04\x1a" else key

    def drop_typed_ahead() -> None:
        while msvcrt.kbhit():
            msvcrt.getwch()

else:
    import select
    import termios
    import tty

    def read_key(prompt: Callable[[], None]) -> str:
        """Return one key. `prompt` runs once the terminal is ready, so that a quick answer is not echoed."""
        descriptor = sys.stdin.fileno()
        saved = termios.tcgetattr(descriptor)
        try:
            tty.setcbreak(descriptor, termios.TCSANOW)
            prompt()
            key = os.read(descriptor, 1)
            if key == b"\x1b":  # An arrow or function key, whose tail looks like letters.
                select.select([descriptor], [], [], _ESCAPE_TAIL_SECONDS)
                drop_typed_ahead()
                return _OTHER
            return END if key in (b"", b"\x04") else key.decode("latin-1")
        except KeyboardInterrupt:
            return END
        finally:
            termios.tcsetattr(descriptor, termios.TCSANOW, saved)

    def drop_typed_ahead() -> None:
        termios.tcflush(sys.stdin.fileno(), termios.TCIFLUSH)


def edit(path: str, environ: Mapping[str, str]) -> None:
    """Open the file in the user's editor, and wait for it to end."""
    editor = environ.get("VISUAL") or environ.get("EDITOR") or _DEFAULT_EDITOR
    try:
        program, *options = _words_of(editor)
        code = subprocess.call([shutil.which(os.path.expanduser(program)) or program, *options, path])
    except (OSError, ValueError):
        raise ExpcapError(f"cannot run the editor {editor!r}; set EDITOR to one that is installed") from None
    if code:
        raise ExpcapError(f"the editor ended with code {code}, so nothing was applied")


def _words_of(editor: str) -> list[str]:
    if os.path.isfile(editor):
        return [editor]
    if sys.platform == "win32":
        return [word.strip('"') for word in shlex.split(editor, posix=False)]
    return shlex.split(editor)
