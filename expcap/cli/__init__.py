"""The command line."""

from __future__ import annotations

import gc
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from importlib.util import spec_from_file_location
else:
    from _frozen_importlib_external import spec_from_file_location  # The same function, and already loaded.


class _OwnModules:
    """Go straight to expcap's modules. The usual search lists and probes each folder, for a thirtieth of a hook."""

    @staticmethod
    def find_spec(name: str, folders: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if folders and name.startswith("expcap."):
            stem = folders[0] + os.sep + name.rpartition(".")[2]
            for file in (f"{stem}.py", f"{stem}{os.sep}__init__.py"):
                if os.access(file, os.R_OK):
                    return spec_from_file_location(name, file)
        return None


def run() -> None:
    sys.meta_path.insert(0, _OwnModules)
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

    gc.set_threshold(50_000)  # Records hold no cycles, so frequent collections find nothing.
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
