"""Run the real command line in a fork of a process that has its modules loaded. Loading them is most of a run's time.

Run as a script, this file is that process: it reads one request a line, and answers with the exit code.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

_STREAMS = ("stdin", "stdout", "stderr")
_READ_AT_START = ("PYTHON", "LC_", "TZ", "TMP")
_NOT_LOADED = ("expcap.__main__", "expcap.store.team.postgres", "expcap.store.team.s3")


def can_run(env):
    """It runs one command at a time, and cannot change what Python reads as it starts."""
    is_plain = env.get("LANG") == "C.UTF-8" and not any(name.startswith(_READ_AT_START) for name in env)
    return is_plain and threading.current_thread() is threading.main_thread() and not os.environ.get("COLD")


def run(args, cwd, env, stdin):
    server = _server()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "stdin").write_text(stdin, encoding="utf-8")
        print(json.dumps([args, str(cwd), env, folder]), file=server.stdin, flush=True)
        code = int(server.stdout.readline())
        printed = [Path(folder, name).read_text(encoding="utf-8") for name in _STREAMS[1:]]
    return subprocess.CompletedProcess(args, code, *printed)


@functools.cache
def _server():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, __file__], env={"LANG": "C.UTF-8"}, text=True, **pipes)
    atexit.register(server.communicate)
    return server


def _serve():
    root = Path(__file__).resolve().parents[2]
    sys.path[0] = str(root)
    for module in pkgutil.walk_packages([str(root / "expcap")], "expcap."):
        if module.name not in _NOT_LOADED:
            importlib.import_module(module.name)
    gc.freeze()
    with open(os.dup(0), encoding="utf-8") as requests:
        for line in requests:
            child = os.fork()
            if not child:
                _become_expcap(root, *json.loads(line))
            os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _become_expcap(root, args, cwd, env, folder):
    code = 1
    try:
        for number, name in enumerate(_STREAMS):
            os.dup2(os.open(os.path.join(folder, name), os.O_RDWR | os.O_CREAT), number)
        os.chdir(cwd)
        os.environ.clear()
        os.environ.update(env)
        sys.argv = [str(root / "expcap.py"), *args]
        sys.modules["expcap.cli"].run()
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        os._exit(code)


if __name__ == "__main__":
    _serve()
