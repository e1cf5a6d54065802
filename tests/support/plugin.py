"""The repository as a host copies it, when it installs the plugin."""

import json
import shutil

from tools.generate import PLUGIN_HOOKS, plugin

from support.harness import ROOT


def copy_plugin(folder):
    tops = {path.partition("/")[0] for path, _ in plugin()} | {"bin", "expcap", "expcap.py", "schema", "templates"}
    folder.mkdir(exist_ok=True)
    for name in tops:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def plugin_hook(folder, host):
    """Gives the entry that every event has, filled in as Gemini CLI does it."""
    text = (folder / PLUGIN_HOOKS[host]).read_text().replace("${extensionPath}", str(folder))
    return next(iter(json.loads(text)["hooks"].values()))[0]["hooks"][0]
