"""What has no shape to redact it by is kept out by where it came from, on every way in."""

import json
import zipfile

import pytest
from support.conversations import claude, edit, fail, ok, save, user
from support.harness import made_up
from support.hosts import Conversation

from expcap.model.step import Step

SHAPELESS = "quince" + "marmalade"
PRINT_A_SECRET = [
    *("railway variables", "helm get values shop", "echo $STRIPE_SK"),
    *("printenv DB_PASSWORD", "echo $API_TOKEN", 'echo "${db_password}"', "env", "env | sort", "set | grep AWS"),
    *("docker exec web env", "kubectl exec web -- printenv", "$env:API_KEY", "echo $DATABASE_URL"),
    *("op read op://dev/db/field", "kubectl -n test get secret db -o yaml | base64 -d", "vault kv get kv/shop"),
    *("aws secretsmanager get-secret-value --secret-id x", "aws ssm get-parameter --name /x", "gh auth token"),
    *("gcloud auth print-access-token", "az keyvault secret show -n x", "security find-generic-password -s x -w"),
    *("pass show shop/db", "sops -d prod.yaml", "heroku config -a shop", "terraform output -raw db", "openssl rand 9"),
    *("cat .env", "cd api && head -5 .env.production", "cat ~/.aws/credentials", "cat /run/secrets/db", "cat ~/.npmrc"),
    *("bash -c 'cat .env'", "ssh web 'cat app/.env'", "git show HEAD:.env", "git credential fill", "type .\\.env"),
    "python - <<EOF\nimport os\nprint(os.environ['API_KEY'])\nEOF",
]
PRINT_NONE = [
    *("pytest tests/test_token.py -k get_token", "go test ./... | grep PASS", "git commit -m 'Get the token'"),
    *("API_KEY=$KEY make test", "cat .env.example", "docker run --env-file .env shop", "cp .env.example .env && make"),
    *("env CI=1 npm test", "set -e; make", ".venv/bin/mypy", "npm install jsonwebtoken", "python src/secrets.py"),
]


@pytest.mark.parametrize("command", PRINT_A_SECRET + PRINT_NONE)
def test_output_is_dropped_only_if_the_command_names_a_secret(command):
    stored = Step(kind="command", text=command, output=SHAPELESS).storable()
    assert (stored.text, stored.output) == (command, SHAPELESS if command in PRINT_NONE else "")


@pytest.mark.parametrize(
    "step",
    [
        Step(kind="command", text=f"echo 'DB={SHAPELESS}' >> .env && make"),
        Step(kind="command", text=f"echo DB={SHAPELESS} | tee -a api/.env.local"),
        Step(kind="command", text=f"cat > .env <<'EOF'\nA=1\nDB={SHAPELESS}\nEOF\nmake"),
        Step(kind="command", text=f"sed -i 's/^DB=.*/DB={SHAPELESS}/' .env"),
        Step(kind="command", text="git diff", output=f"--- a/.env\n+++ b/.env\n+DB={SHAPELESS}"),
        Step(kind="command", text="grep -rn DB .", output=f"./.env:3:DB={SHAPELESS}"),
        Step(kind="rejection", output=f"echo DB={SHAPELESS} > .env"),
        *(
            Step(kind="edit", paths=("app.py", path), diff=f"+{SHAPELESS}")
            for path in (".env", "C:\\shop\\.env.local", "k8s/db-secret.yaml", "prod.tfvars", ".envrc", "certs/a.pem")
        ),
    ],
    ids=lambda step: step.kind,
)
def test_the_text_of_a_file_of_secrets_is_not_stored(step):
    assert SHAPELESS not in repr(step.storable())


def assert_stored_nowhere(repo):
    assert repo.machine.files_holding("Deploy the shop")
    assert repo.machine.files_holding(SHAPELESS) == []
    archive = repo.machine.root / "out.zip"
    repo.run("export", "--output", archive)
    with zipfile.ZipFile(archive) as exported:
        assert not any(SHAPELESS.encode() in exported.read(name) for name in exported.namelist())


def test_hooks_store_none_of_it_and_still_recall_by_the_error(repo):
    repo.lesson("sign-in", "Sign in to the vault first", errors=["session expired"])
    repo.run("install-project")
    conversation = Conversation(repo)
    conversation.prompt(f"Deploy the shop <Private>for\n{SHAPELESS}")
    conversation.run("printenv DB_PASSWORD", SHAPELESS)
    assert "Sign in" in conversation.run("op read op://a/b/c", f"Error: {SHAPELESS} session expired", code=1)
    written = {"file_path": str(repo.path / ".env"), "old_string": "", "new_string": f"DB={SHAPELESS}"}
    conversation.send("PostToolUse-edit", tool_input=written)
    assert repo.machine.files_holding(SHAPELESS) == []
    conversation.stop()
    assert_stored_nowhere(repo)


def test_backfill_stores_none_of_it(repo):
    steps = [
        user(f"Deploy the shop\n{'so ' * 1000}\n<private>\n{'and so on, ' * 500}\n{SHAPELESS}\n"),
        fail("vault kv get kv/shop && make", f"Error: {SHAPELESS}"),
        edit(".env", "DB=", f"DB={SHAPELESS}"),
        ok("vault kv get kv/shop && make", SHAPELESS),
        user(f"No, never use <private>{SHAPELESS}</private> as the host"),
    ]
    transcript = repo.machine.root / "talk.jsonl"
    save(transcript, claude(steps))
    repo.run("backfill", transcript)
    transcript.unlink()
    assert_stored_nowhere(repo)


def test_commands_and_mcp_store_no_private_text(repo):
    said = f"Deploy the shop <private>to {SHAPELESS}.\nSoon {SHAPELESS}</private> today"
    repo.lesson("deploy", "Deploy the shop with make")
    repo.run("auto-start", "--task", said)
    repo.run("auto-finish", "--task", said, "--lesson", said, "--error", said, "--result-summary", said)
    call = {"name": "recall", "arguments": {"task": said}}
    repo.run("mcp", stdin=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}) + "\n")
    assert_stored_nowhere(repo)


def test_verify_never_runs_a_check_that_was_redacted(repo):
    repo.lesson("altered", "Altered", check=f"touch ran; echo --token {made_up(24)}")
    repo.lesson("plain", "Plain", check="find . -name mysql -print")
    results = {result["asset_id"]: result for result in repo.json("verify", code=1)["results"]}
    assert not (repo.path / "ran").exists()
    assert results["altered"]["output"].startswith("not run")
    assert (results["plain"]["command"], results["plain"]["passed"]) == ("find . -name mysql -print", True)
