"""Write the dashboard."""

from __future__ import annotations

import webbrowser
from pathlib import Path

from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views.terminal import cyan, dim
from expcap.report.dashboard.page import write


@command(flag("--open", "open it in your browser"))
def dashboard(call: Call) -> Result:
    """One file that needs no server and no network, with its JSON beside it."""
    saved = write(call.store)
    address = Path(saved["saved_to"]).as_uri()
    if call.args.open and not webbrowser.open(address):
        call.warnings.append(f"no browser could be started; open {address} yourself, or set BROWSER")
    return Result(data=saved, text=f"Wrote {cyan(address)}\n{dim('Data: ' + saved['data_saved_to'])}")
