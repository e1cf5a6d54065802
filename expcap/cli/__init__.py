"""The command line."""

from __future__ import annotations

import gc
import os
import sys


def run() -> None:
    if not sys.flags.isolated:
        _ignore_project_settings()
    if sys.getfilesystemencoding() == "ascii":
        # Under a bare C locale, names and arguments are UTF-8 all the same, and Python cannot switch once started.
        from expcap.store.resources import command

        python, *arguments = command(*sys.argv[1:])
        os.execv(python, [python, "-X", "utf8", *arguments])
    # Before argparse, which is slow to load and whose usage exit makes hosts discard the user's prompt.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        gc.disable()  # The process is gone before its garbage could matter.
        from expcap.hosts.hook.entry import main as hook

        hook(sys.argv[2:])
    from expcap.cli.main import main

    code = main(sys.argv[1:])
    gc.freeze()  # Spares the interpreter a last collection on its way out.
    sys.exit(code)


def _ignore_project_settings() -> None:
    """Keep a project's own `json.py` on PYTHONPATH, or its PYTHONWARNINGS=error, from breaking expcap."""
    standard = os.path.dirname(os.__file__)
    sys.path.sort(key=lambda folder: folder != standard and not folder.endswith(("lib-dynload", "DLLs")))
    if sys.warnoptions and sys.argv[1:2] == ["hook"]:
        import warnings

        warnings.simplefilter("ignore")
