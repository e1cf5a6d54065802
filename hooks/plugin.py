"""Run the plugin's copy of expcap as a hook: plugin.py FOLDER HOST."""

import os
import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit(1)  # The event is still unread, so the launcher can try another Python.

sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
from expcap.cli import run

folder, host = sys.argv[1:]
os.chdir(folder)
sys.argv[1:] = ["hook", "--host", host, "--installed-only"]
run()
