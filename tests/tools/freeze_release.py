"""Keep a small store made by this release in tests/data/releases/VERSION, for later releases to open."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.harness import ROOT, Machine
from support.hosts import Conversation
from test_formats import ERROR

from expcap import __version__

CHANGE_WITH_TIME = ("temperature", "proven", "priority_score", "backtest")


def use(repo):
    repo.write(".expcap/control/config.json", '{"format_version": 1, "project_id": "frozen"}\n')
    repo.lesson("logs", "Rotate the logs daily", "They fill the disk.", check="true", paths=["ops/**"], ticket="OPS-7")
    repo.lesson("identity", "校验用户身份失败", "先刷新令牌。", kind="context")
    project = repo.api()
    for number in range(2):
        talk = Conversation(repo)
        talk.prompt("Get the checkout tests passing")
        talk.run("pytest tests/checkout", ERROR, 1)
        talk.run("make mocks", "started")
        talk.run("pytest tests/checkout", "3 passed")
        talk.stop()
        if not number:
            project.approve(project.candidates()[0]["candidate_id"])
    project.feedback("harmed", activation_id=project.auto_start("Rotate the logs daily")["activation_id"])
    project.reject(repo.propose("Restart the laptop every morning"), reason="Superstition")
    repo.run("forget", repo.propose("Ask the night shift before a deploy"), "--reason", "Private")
    repo.propose("Seed the database before the tests")
    repo.run("retire", project.save_prior("Always use yarn")["asset_id"], "--reason", "We moved to pnpm")
    repo.run(
        "correction-capture",
        "--task-id",
        "frozen",
        "--type",
        "negative_constraint",
        "--prevention",
        "Never edit a migration",
    )
    repo.run("lesson-propose", "--task-id", "frozen")
    repo.run("verify")


def main():
    target = ROOT / "tests/data/releases" / __version__
    with tempfile.TemporaryDirectory() as folder:
        repo = Machine(folder).repo("shop")
        use(repo)
        lasting = [
            [{name: value for name, value in item.items() if name not in CHANGE_WITH_TIME} for item in items]
            for items in (repo.api().lessons(), repo.api().candidates())
        ]
        expected = {"assets": lasting[0], "candidates": lasting[1], "counts": repo.json("status")["counts"]}
        shutil.copytree(repo.path / ".expcap", target / "project", ignore=shutil.ignore_patterns(".gitignore"))
        shutil.copytree(repo.runtime / "evidence", target / "records")
        expected["active_constraints"] = repo.json("resume-context", "--task-id", "frozen")["active_constraints"]
        expected["delivered"] = repo.delivered("Look into it", "--error", ERROR)
    (target / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
