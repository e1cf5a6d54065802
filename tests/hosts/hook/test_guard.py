import json
import random

import pytest
from support.hosts import HOSTS, Conversation

from expcap.hosts.base import HookEvent
from expcap.hosts.hook import guard
from expcap.model.step import Step
from expcap.shell import syntax

LESSON = ".expcap/control/lessons/a.md"


def objection(repo, command):
    event = HookEvent(
        kind="before_tool", name="", conversation="", cwd=str(repo.path), step=Step(kind="command", text=command)
    )
    return guard.objection(event, guard.commands_of(event), str(repo.path), repo.machine.env)


def test_shell_writes_and_person_only_commands_are_refused(repo):
    repo.write("PROJECT_PROMPT.md", "")
    repo.write(LESSON, "# A")
    repo.write(".expcap/control/config.json", "{}")
    repo.write(".agent-memory/evidence/b.json", "{}")
    repo.write(".git/expcap.json", "{}")
    (repo.path / "alias").symlink_to(".expcap/control")
    refused = [
        f"echo x > {LESSON}",
        f"echo x >>'{LESSON}'",
        f"make 2>{LESSON}",
        f"cat <<'EOF' > {LESSON}\nx\nEOF",
        "echo x | sudo tee -a ./PROJECT_PROMPT.md",
        "cd .expcap && cd control && touch lessons/b.md",
        "cd src; echo x > ../PROJECT_PROMPT.md",
        'D=.expcap/control; echo x > "$D/config.json"',
        "echo x > alias/config.json",
        f"sed -i.bak s/a/b/ {LESSON}",
        f"perl -pi -e s/a/b/ {LESSON}",
        "cp /tmp/x.md .expcap/control/lessons/",
        "cp /tmp/PROJECT_PROMPT.md .",
        "git mv .expcap/state/candidates/a.md .expcap/control/lessons/",
        "git -C .expcap rm control/config.json",
        "rm -rf .expcap",
        'for f in .expcap/control/lessons/*.md; do sed -i s/a/b/ "$f"; done',
        'find .expcap/control -name "*.md" | while read -r f; do rm "$f"; done',
        "(cd /tmp && ls); echo x >> PROJECT_PROMPT.md",
        "cd dist && ls && cd - && echo x >> PROJECT_PROMPT.md",
        "pushd dist; popd; echo x >> $(pwd)/PROJECT_PROMPT.md",
        'cd src; echo x > "$(git rev-parse --show-toplevel)/PROJECT_PROMPT.md"',
        "uv run python - <<EOF\np = Path('PROJECT_PROMPT.md')\np.write_text('x')\nEOF",
        "rm .expcap/c*/config.json",
        "rm *.md",
        "find .expcap/control -name '*.md' -delete",
        "ls .expcap/control/lessons/*.md | xargs rm",
        f"bash -lc 'echo x > {LESSON}'",
        f'echo "$(rm {LESSON})"',
        f"python3 -c \"open('{LESSON}', 'w').write('x')\"",
        f"apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: {LESSON}\n*** End Patch\nEOF",
        "git apply <<EOF\n--- a/PROJECT_PROMPT.md\n+++ b/PROJECT_PROMPT.md\nEOF",
        f"dd if=/dev/zero of={LESSON}",
        f"curl -o {LESSON} example.com",
        "echo {} > ~/.expcap/config.json",
        "rm .git/expcap.json",
        "expcap promote --candidate cand-1",
        "env -u CLAUDECODE python3 tools/expcap.py review-candidates --action=approve --candidate-id x",
        "python -m expcap --workspace . retire a",
        "true && .venv/bin/expcap import notes.md --approve",
        "uv run expcap project-prompt apply",
        "expcap uninstall-project",
        "expcap forget a --dry-run",
        "rtk expcap promote --candidate a",
        "docker compose exec web python3 -u tools/expcap retire a",
        "uvx expcap@latest restore a",
        "echo a | xargs -n1 expcap quarantine",
        "ssh box 'expcap doctor --unpin'",
        r'find .expcap/state/candidates -name "*.md" -exec cp {} .expcap/control/lessons/ \;',
        "fd -e md . .expcap/control/lessons -x rm",
        "fd . .expcap/control/lessons -X sed -i s/a/b/ {}",
        "env -C .expcap/control/lessons rm a.md",
        "env --chdir=.expcap/control tee lessons/a.md",
        r"find /tmp/a -exec grep -q x {} \; -exec mv {} .expcap/control/lessons \;",
        r"""find .expcap/control -type f -exec sh -c 'echo x >> "$1"' _ {} \;""",
        "find . -name '*.md' -exec sed -i s/a/b/ {} +",
        "find . -name '*.md' -print0 | xargs -0 rm",
        "find . -name .expcap -exec rm -rf {} +",
        "ls /tmp/*.md | xargs -I % cp % .expcap/control/lessons/",
        "grep -rl old .expcap/control | xargs sed -i s/old/new/",
        "sed -i s/old/new/ $(grep -rl old .expcap/control)",
        "for f in $(ls .expcap/control/lessons/*.md); do rm $f; done",
        "cp $(ls /tmp/*.md) .expcap/control/lessons",
        "cp -t .expcap/control/lessons a.md b.md",
        "mv --target-directory=.expcap/control/lessons a.md",
        "cp -r /tmp/b/.expcap .",
        "rsync -a /tmp/b/ .expcap/",
        "rsync -a /tmp/b/ .expcap/control/ --exclude x",
        "rsync -a --delete /tmp/b/ .",
        "tar xzf a.tgz -C .expcap/control",
        "tar -xf a.tar .expcap/control",
        "rm -rf .expcap/{state,control}",
        "mv .expcap /tmp/b",
        "rm -rf .git",
        f"curl -sSLo {LESSON} example.com",
        f"node -e \"require('fs').writeFileSync('{LESSON}', 'x')\"",
        "find .expcap/control -type f | rtk xargs rm",
        "find . -maxdepth 1 -name '*.md' -delete",
        "rm -rf ../shop",
        "cd .. && mv shop gone",
        "rm -rf ~/.expcap",
        'rm -rf "${EXPCAP_HOME:-$HOME/.expcap}/projects"',
        "rm -rf .agent-memory",
        "echo {} > .agent-memory/evidence/a.json",
        "git clean -fdx",
        "git clean -fd .expcap",
        "git --no-pager -c a=b checkout main -- PROJECT_PROMPT.md",
        "git restore --staged --worktree PROJECT_PROMPT.md",
        "rm .git/expcap*",
        "echo {} > $(git rev-parse --git-dir)/expcap-patterns.json",
        f"rtk rm {LESSON}",
        f"uv run sed -i s/a/b/ {LESSON}",
        f"npx prettier -w {LESSON}",
        f"make > >(tee {LESSON})",
        f"echo 'rm {LESSON}' | sh",
        f"python3 -c \"import shutil; shutil.copy('a.md', '{LESSON}')\"",
        "python3 -c \"import shutil; shutil.rmtree('.expcap')\"",
        "Set-Content -Path PROJECT_PROMPT.md -Value x",
    ]
    assert [command for command in refused if not objection(repo, command)] == []


def test_reading_and_ordinary_work_are_allowed(repo):
    repo.write("PROJECT_PROMPT.md", "")
    repo.write(LESSON, "# A")
    repo.write(".agent-memory/evidence/b.json", "{}")
    repo.write("../backup/.expcap/control/config.json", "{}")
    allowed = [
        "git clean -fd -e .expcap",
        "git clean -fdx -e .agent-memory",
        "git clean -ndx .expcap",
        "git clean -fdx dist",
        "git checkout . && git stash && git clean -fd",
        f"git rm --cached {LESSON}",
        "git stash push -m PROJECT_PROMPT.md",
        "git checkout -b expcap-fix && rm .git/refs/heads/expcap-fix",
        "rsync -a --exclude .expcap ./ /tmp/b/",
        "rsync -a src/ dist/ --exclude .expcap",
        "rsync -a --delete --exclude .expcap --exclude PROJECT_PROMPT.md /tmp/b/ .",
        "cp -r .expcap /tmp/b",
        "cp -r .expcap ../backup && rm -rf ../backup/.expcap/control",
        "cp -r .expcap ~/.expcap .agent-memory dist/",
        f"cp -t /tmp/b {LESSON} PROJECT_PROMPT.md",
        "tar czf /tmp/b.tgz -C .expcap control",
        "tar -cf b.tar --exclude .expcap .",
        "zip -r b.zip . -x '.expcap/*'",
        "ln -s .expcap/control/lessons lessons",
        r"find .expcap/control -name '*.md' -exec cp {} /tmp/b/ \;",
        "fd -e md . .expcap/control -x wc -l",
        "fd -e orig . src -x rm",
        "env -C .expcap/control ls > listing.txt",
        r"find .expcap/control -exec grep -i rm {} \;",
        "ls .expcap/control/lessons/*.md | xargs -I{} cp {} /tmp/b",
        "find . -name '*.pyc' -delete; find . -name __pycache__ | xargs rm -rf",
        "find . -path ./.expcap -prune -o -name '*.md' -exec sed -i s/a/b/ {} +",
        "grep -l PROJECT_PROMPT.md docs/* | xargs sed -i s/a/b/",
        "sed -i '/.expcap/control/d' .gitignore",
        "sed -i 's|old|new/.expcap/control/|' README.md",
        "mkdir -p .expcap .expcap/state/candidates && mv a.md .",
        "chmod -R u+w .",
        "ls *.md | grep -v PROJECT_PROMPT | xargs rm",
        "find . -size +10M -delete; find . -type l -delete",
        "docker run --rm image sh -c 'rm -rf *' && ssh box rm -rf .expcap",
        "python3 -c \"open('/tmp/b.md', 'w').write(open('PROJECT_PROMPT.md').read())\"",
        f"python3 -c \"import shutil; shutil.copy('{LESSON}', '/tmp/b.md')\"",
        "Set-Content notes.txt -Value PROJECT_PROMPT.md",
        'git commit -m "$(cat <<\'EOF\'\nA 5" fix\n\nexpcap promote (later)\nrm PROJECT_PROMPT.md\nEOF\n)"',
        "rtk grep expcap promote",
        "man expcap promote",
        f"cat {LESSON} > /tmp/copy.md",
        "grep -rn mocks .expcap/control 2>&1 | head",
        "grep -i --fix PROJECT_PROMPT.md",
        f"sed -n 1,5p {LESSON}",
        f"cp {LESSON} /tmp/",
        "ls -la .expcap && find .expcap/control -name '*.md' -exec cat {} +",
        "git add .expcap && git commit -m 'rm PROJECT_PROMPT.md > x'",
        "git diff PROJECT_PROMPT.md",
        f"python3 -c \"print(open('{LESSON}').read())\"",
        "echo x > .expcap/state/candidates/a.md",
        "echo x > templates/PROJECT_PROMPT.md",
        "rm -rf build/* && mv a.md b.md",
        f"cat > notes.txt <<EOF\nrm {LESSON}\nexpcap promote\nEOF",
        "cd .expcap/control && ls && cd - && npm test > out.log",
        "(cd .expcap/control && ls); touch notes.txt",
        "python3 - <<EOF\nopen('README.md', 'w').write('See PROJECT_PROMPT.md')\nEOF",
        "cp /tmp/notes/*.md . && cp -r ../template/* . && rm -rf dist/.*",
        "echo expcap promote",
        "expcap review-candidates",
        "expcap promote --help",
        "expcap project-prompt suggest",
        "expcap auto-finish --task promote --lesson 'retire the old flag'",
    ]
    assert [command for command in allowed if objection(repo, command)] == []


@pytest.mark.parametrize("moved_by", ["variable", "setting"])
def test_a_moved_home_is_guarded(machine, repo, moved_by):
    home = machine.root / "data/memory"
    (home / "projects/shop").mkdir(parents=True)
    if moved_by == "variable":
        machine.env["EXPCAP_HOME"] = str(home)
    else:
        repo.write("../home/.expcap/config.json", json.dumps({"home": str(home)}))
    assert objection(repo, f"touch {home}/projects/shop/a.json") and objection(repo, f"rm -r {home.parent}")
    assert not objection(repo, f"cp -r {home} /tmp/b; touch {home.parent}/a")


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_is_refused_in_the_form_it_obeys(repo, host):
    talk = Conversation(repo, host)
    assert talk.before_write("src/app.py") == ""
    assert "Only a person" in talk.before_write(LESSON)
    assert "Only a person" in talk.before_write(repo.path / "src/../PROJECT_PROMPT.md")
    name = "BeforeTool-shell" if host == "gemini" else "PreToolUse-shell"
    reply = talk.reply(talk.payload(name, tool_input={"command": f"echo x > {LESSON}"}))
    assert (reply["decision"], reply["hookSpecificOutput"]["permissionDecision"]) == ("block", "deny")


def test_deny_patterns_come_only_from_approved_lessons_in_force(repo):
    repo.lesson(
        "pnpm",
        "Install with pnpm",
        "npm rewrites the lockfile.",
        deny=["npm install", "git push --force*", "pip install"],
    )
    repo.write(".expcap/state/candidates/x.md", "---\ndeny: [ls]\n---\n# No listing\n")
    talk = Conversation(repo)
    assert "npm rewrites the lockfile" in talk.before("cd web && CI=1 npm install left-pad")
    assert all(
        map(talk.before, ("git push origin main --force-with-lease", "sudo pip3 install a", "python3 -m pip install a"))
    )
    assert [talk.before(command) for command in ("pnpm install", "echo 'npm install'", "npm test", "ls")] == [""] * 4
    repo.run("retire", "pnpm", "--reason", "We moved on")
    assert talk.before("npm install") == ""


def test_any_shell_text_parses(repo):
    draw = random.Random(1)
    pieces = [
        *"'\"\\`$(){}<>|&;#\n *=~\0",
        "<<EOF",
        "EOF",
        "sh -c ",
        "cd ",
        "env ",
        "git ",
        "-C",
        "expcap ",
        "rm ",
        "a",
    ]
    for _ in range(3000):
        assert isinstance(objection(repo, "".join(draw.choices(pieces, k=draw.randint(0, 25)))), str)


def test_quoted_arguments_come_back_whole():
    import shlex

    draw = random.Random(2)
    for _ in range(500):
        argv = ("tool", *("".join(draw.choices("ab '\"\\$;|&<>#\n`é", k=draw.randint(1, 8))) for _ in range(3)))
        assert syntax.parse(shlex.join(argv), nested=False)[0].argv == argv


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("prisma migrate reset", "pnpm exec prisma migrate reset", True),
        ("alembic downgrade", "uv run python -m alembic downgrade base", True),
        ("git push -f", "git -C app push -fu origin x", True),
        ("rm -rf /", "rm -f -r /", True),
        ("make deploy", "make clean deploy", True),
        ("rm -rf /", "rm -rf build", False),
        ("npm install", "npm run install", False),
        ("git push -f", "git stash push -f", False),
    ],
)
def test_command_patterns(pattern, line, expected):
    assert syntax.parse(line)[0].matches(pattern) == expected


def test_a_repository_nested_in_the_project_is_still_guarded(machine, repo):
    repo.lesson("pnpm", "Install with pnpm", deny=["npm install"])
    talk = Conversation(machine.repo("shop/vendor/lib"))
    assert all(map(talk.before, ("echo x >> ../../PROJECT_PROMPT.md", "npm install")))
