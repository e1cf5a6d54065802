"""Check an air-gapped copy with the standard library alone: `make smoke`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = [sys.executable, "-B", "-S", str(Path(__file__).resolve().parent.parent / "expcap.py")]


def main(folder):
    project, home = Path(folder, "project"), Path(folder, "home")
    project.mkdir()
    env = {"PATH": os.environ.get("PATH", ""), "HOME": str(home)}

    def run(*arguments):
        done = subprocess.run([*PROGRAM, *arguments], cwd=project, env=env, capture_output=True, check=False)
        if done.returncode:
            sys.exit(f"expcap {arguments[0]} exited {done.returncode}: {(done.stderr + done.stdout).decode()}")
        return json.loads(done.stdout)

    checks = {
        "the demo learns, and warns in time": lambda: (
            [run("demo")[key] for key in ("warnings", "failures_after_approval")] == [1, 0]
        ),
        "hooks install and run": lambda: run("quickstart", "--host", "claude")["ok"],
        "a prior is saved": lambda: run("save-prior", "--content", "Always use pnpm")["asset_id"],
        "and recalled": lambda: "pnpm" in run("auto-start", "--task", "Add a package")["rendered_context"],
        "the lessons pass check": lambda: run("check")["ok"],
        "the dashboard is written": lambda: Path(run("dashboard")["saved_to"]).is_file(),
        "a capsule is built and valid": lambda: run("init", "../capsule", "--build") and run("validate", "../capsule"),
        "intake asks first": lambda: run("intake", "Drop the production database")["decision"] == "ask_first",
    }
    failed = [name for name, check in checks.items() if not check()]
    for name in failed:
        print(f"FAILED: {name}")
    print(f"{len(checks) - len(failed)} passed, {len(failed)} failed")
    return bool(failed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(scratch))
