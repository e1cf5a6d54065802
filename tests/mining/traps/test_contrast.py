"""Which cures contrast finds, across ecosystems, with the well-known traps switched off. Every conversation here is made up."""

# ruff: noqa: E501
import random

import pytest
from support.conversations import discoveries, edit, fail, ok, user

from expcap.text.signature import ErrorText, signature

ASSERTION = "FAILED tests/test_cart.py::test_total - assert 4 == 5\n1 failed, 3 passed in 0.2s"
NO_DATABASE = 'E   psycopg.OperationalError: connection to server at "localhost", port 5432 failed: Connection refused'
NO_YAML = "Traceback (most recent call last):\n  File \"/srv/shop/app.py\", line 1\nModuleNotFoundError: No module named 'yaml'"

# The command that the lesson must recommend, then the conversation.
TRANSFERABLE = [
    ("uv run pytest", fail("pytest -q", "bash: pytest: command not found"), ok("uv run pytest -q", "4 passed")),
    ("python3 manage.py check", fail("python manage.py check", "zsh: command not found: python"), ok("python3 manage.py check")),
    ("poetry run pytest", fail("python -m pytest tests/a.py", NO_YAML), ok("ls"), ok("poetry run pytest tests/a.py")),
    (".venv/bin/python -m pytest", fail("python -m pytest", "/usr/bin/python: No module named pytest"), ok(".venv/bin/python -m pytest")),
    ("source .venv/bin/activate", fail("pytest", NO_YAML), ok("source .venv/bin/activate && pytest", "3 passed")),
    ("PYTHONPATH=src pytest", fail("pytest tests", "E   ModuleNotFoundError: No module named 'shop'"), ok("PYTHONPATH=src pytest tests")),
    ("uv sync --extra dev", fail("uv run mypy .", "error: Failed to spawn: `mypy`\n  Caused by: No such file or directory (os error 2)"), ok("uv sync --extra dev"), ok("uv run mypy .")),
    ("uv pip install", fail("pip install httpx", "error: externally-managed-environment\n\n× This environment is externally managed"), ok("uv pip install httpx")),
    ("pip install -e '.[dev]'", fail("pip install -e .[dev]", "zsh: no matches found: .[dev]"), ok("pip install -e '.[dev]'")),
    ("docker compose up -d db", fail("pytest tests/api", NO_DATABASE), ok("docker ps"), ok("docker compose up -d db"), ok("sleep 3 && pytest tests/api")),
    ("alembic upgrade head", fail("pytest", 'E   sqlalchemy.exc.ProgrammingError: relation "orders" does not exist'), ok("alembic upgrade head"), ok("pytest")),
    ("make mocks", fail("pytest tests/checkout", "E   TimeoutError: fraud-check took too long\n1 failed"), ok("make mocks"), ok("pytest tests/checkout")),
    ("DJANGO_SETTINGS_MODULE=shop.test pytest", fail("pytest", "django.core.exceptions.ImproperlyConfigured: Requested setting DEBUG, but settings are not configured."), ok("export DJANGO_SETTINGS_MODULE=shop.test && pytest")),
    ("cp .env.example .env", fail("npm test", "Error: Missing required environment variable STRIPE_URL"), ok("cp .env.example .env"), ok("npm test")),
    ("pnpm install", fail("npm install", 'npm error code EUNSUPPORTEDPROTOCOL\nnpm error Unsupported URL Type "workspace:": workspace:*'), ok("pnpm install")),
    ("`--legacy-peer-deps` to `npm install`", fail("npm install", "npm ERR! code ERESOLVE\nnpm ERR! ERESOLVE unable to resolve dependency tree"), ok("npm install --legacy-peer-deps")),
    ("npm run test:unit", fail("npm test", 'npm error Missing script: "test"'), ok("cat package.json"), ok("npm run test:unit")),
    ("cd web && npm run build", fail("npm run build", "npm error enoent Could not read package.json: Error: ENOENT: no such file or directory, open '/srv/shop/package.json'"), ok("cd web && npm run build")),
    ("npx prisma generate", ok("npx tsc --noEmit | head -20", "src/db.ts(1,10): error TS2305: Module '@prisma/client' has no exported member 'Order'."), ok("npx prisma generate"), ok("npx tsc --noEmit | head -20")),
    ("NODE_OPTIONS=--max-old-space-size=8192 yarn build", fail("yarn build", "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory"), ok("NODE_OPTIONS=--max-old-space-size=8192 yarn build")),
    ("nvm use 20", fail("yarn install", 'error shop@1.0.0: The engine "node" is incompatible with this module. Expected version ">=20".'), ok("nvm use 20 && yarn install")),
    ("npx playwright install chromium", fail("npx playwright test", "Error: browserType.launch: Executable doesn't exist at /opt/cache/chromium-1/chrome"), ok("npx playwright install chromium"), ok("npx playwright test")),
    ("pnpm --filter core build", fail("pnpm test", "Error: Failed to resolve entry for package \"@shop/core\"."), ok("pnpm --filter core build"), ok("pnpm test")),
    ("npx tsc", fail("tsc --noEmit", "/bin/sh: 1: tsc: not found"), ok("npx tsc --noEmit")),
    ("bun run test", fail("bun test", "ReferenceError: document is not defined\n 0 pass\n 3 fail"), ok("bun run test", "3 passed")),
    ("CGO_ENABLED=1 go test", fail("go test -race ./...", "go: -race requires cgo; enable cgo by setting CGO_ENABLED=1"), ok("CGO_ENABLED=1 go test -race ./...")),
    ("`-tags integration` to `go test`", fail("go test ./e2e", "package shop/e2e: build constraints exclude all Go files in /srv/shop/e2e"), ok("go test -tags integration ./e2e")),
    ("go generate ./...", fail("go build ./...", "api/server.go:12:9: undefined: pb.OrderServer"), ok("go generate ./..."), ok("go build ./...")),
    ("`--features sqlite` to `cargo test`", fail("cargo test", "error[E0432]: unresolved import `crate::sqlite`"), ok("cargo test --features sqlite")),
    ("cargo +nightly fmt", fail("cargo fmt", "error: the `-Z` flag is only accepted on the nightly channel of Cargo"), ok("cargo +nightly fmt")),
    ("SQLX_OFFLINE=true cargo check", fail("cargo check", "error: error communicating with database: Connection refused (os error 111)"), ok("SQLX_OFFLINE=true cargo check")),
    ("sudo apt-get install -y libssl-dev", fail("cargo build", "error: failed to run custom build command for `openssl-sys v0.9.1`\n  Could not find directory of OpenSSL installation"), ok("sudo apt-get install -y libssl-dev"), ok("cargo build")),
    ("./mvnw test", fail("mvn -q test", "bash: line 1: mvn: command not found"), ok("./mvnw -q test")),
    ("JAVA_HOME=/opt/jdk-21 ./gradlew build", fail("./gradlew build", "FAILURE: Build failed with an exception.\n> error: invalid source release: 21"), ok("JAVA_HOME=/opt/jdk-21 ./gradlew build")),
    ("`-am` to `mvn test`", fail("mvn test -pl api", "[ERROR] Failed to execute goal on project api: Could not resolve dependencies for project shop:api:jar:1.0"), ok("mvn test -pl api -am")),
    ("chmod +x gradlew", fail("./gradlew test", "bash: ./gradlew: Permission denied"), ok("chmod +x gradlew && ./gradlew test")),
    ("docker compose up", fail("docker-compose up -d", "docker-compose: command not found"), ok("docker compose up -d")),
    ("colima start", fail("docker build -t shop .", "Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?"), ok("colima start"), ok("docker build -t shop .")),
    ("`--platform linux/amd64` to `docker build`", fail("docker build .", "ERROR: no matching manifest for linux/arm64/v8 in the manifest list entries"), ok("docker build --platform linux/amd64 .")),
    ("docker compose exec web pytest", fail("pytest", 'E   OperationalError: could not translate host name "db" to address'), ok("docker compose exec web pytest")),
    ("git submodule update --init", fail("make", "src/a.c:1:10: fatal error: vendor/zip.h: No such file or directory"), ok("git submodule update --init"), ok("make")),
    ("git commit", fail("git commit -m 'Add totals'", "fatal: Unable to create '/srv/shop/.git/index.lock': Operation not permitted"), ok("git commit -m 'Add totals'", escalated=True)),
    ("Use `-E`, not `-P`, with `grep`", fail("grep -P '\\d+' log.txt", "grep: invalid option -- P\nusage: grep [-abc]"), ok("grep -E '[0-9]+' log.txt", "12")),
    ("npm test", fail("timeout 60 npm test", "zsh: command not found: timeout"), ok("npm test")),
    ("py -m pytest", fail("python3 -m pytest", "python3 : The term 'python3' is not recognized as the name of a cmdlet"), ok("py -m pytest")),
    ("gradlew.bat test", fail("./gradlew test", "'.' 不是内部或外部命令，也不是可运行的程序"), ok(".\\gradlew.bat test")),
    ("npm.cmd install", fail("npm install", "npm : File C:\\node\\npm.ps1 cannot be loaded because running scripts is disabled on this system."), ok("npm.cmd install")),
    ('$env:PYTHONUTF8="1"; python report.py', fail("python report.py", "UnicodeEncodeError: 'gbk' codec can't encode character '\\u2713'"), ok('$env:PYTHONUTF8="1"; python report.py')),
    ("bundle exec rspec", fail("rspec spec", "Gem::LoadError: You have already activated rake 13, but your Gemfile requires rake 12"), ok("bundle exec rspec spec")),
    ("make test", fail("pytest", "ERROR: usage: pytest [options]\npytest: error: unrecognized arguments: --cov=shop"), ok("make test", "9 passed")),
    ("grep", fail("rg -n total src", "/bin/bash: line 1: rg: command not found"), ok("grep -rn total src")),
    ("gh pr view", fail("gh pr view 12", "error connecting to api.github.com"), ok("gh pr view 12", escalated=True)),
    ("cargo test", fail("cargo nextest run -p core", "error: no such command: `nextest`"), ok("cargo test -p core")),
    ("lsof -ti:3000 | xargs kill", fail("npm start", "Error: listen EADDRINUSE: address already in use :::3000"), ok("lsof -ti:3000 | xargs kill"), ok("npm start")),
    ("cd backend && python manage.py test", fail("python manage.py test", "python: can't open file '/srv/shop/manage.py': [Errno 2] No such file or directory"), ok("cd backend && python manage.py test")),
    ("`docker exec` without `-it`", fail("docker exec -it db psql", "the input device is not a TTY"), ok("docker exec db psql")),
    ("Run `npm run format` before `npm run lint`", fail("npm run lint", "[warn] Code style issues found in 2 files."), ok("npm run format"), ok("npm run lint")),
    ("Pass `-p 'import x'` to `cog`", fail("cog --check a.md", "Checking a.md\nCheck failed"), ok('cog --check -p "import x" a.md')),
    ("`-o addopts=` to `python -m pytest`", fail("python -m pytest", "pytest: error: unrecognized arguments: --cov=shop"), ok('python -m pytest -o addopts=""')),
    ("pnpm dlx --package left --package right shop", fail("pnpm dlx shop", "Error: Cannot find module 'left'"), ok("pnpm dlx --package left --package right shop")),
    ("Use `reviews`, not `remarks`", fail("tracker view 3 --fields title,remarks", 'Unknown field: "remarks"'), ok("tracker view 3 --fields title,reviews")),
    ("Run `bun run test` without the `hush` prefix", fail("hush bun run test", "error: unrecognized subcommand 'bun'"), ok("bun run test")),
    ("./tools/with-db pytest", fail("pytest", NO_DATABASE), ok("./tools/with-db pytest")),
    ("uv run python", fail("python3 -c 'import yaml'", NO_YAML), ok("uv run python -c 'import yaml'")),
]  # fmt: skip

ROUTINE = {
    "edit and retest": (fail("pytest", ASSERTION), edit("cart.py"), ok("pytest")),
    "edit through the shell": (fail("pytest", ASSERTION), ok("sed -i 's/- 1//' cart.py"), ok("pytest")),
    "edit through a script": (fail("pytest", ASSERTION), ok("python - <<'EOF'\nopen('cart.py', 'w')\nEOF"), ok("pytest")),
    "a passing line in cut output": (fail("bun verify", "(pass) flags > throws UnknownFlagError"), ok("bun test")),
    "an error in another machine's log": (ok("gh run view 7 --log-failed | tail", "test\tRun\t2026-01-02T03:04:05.0000000Z bash: pytest: command not found"), ok("gh run view 7 --log --job 8 | tail", "ok")),
    "another test": (fail("pytest tests/a.py", NO_DATABASE), ok("pytest tests/b.py")),
    "a narrower run": (fail("pytest", ASSERTION), ok("pytest tests/test_tax.py")),
    "a filtered run": (fail("cargo test", "test result: FAILED. 1 failed"), ok("cargo test --lib")),
    "one test by name": (fail("go test ./...", "--- FAIL: TestTotal (0.00s)"), ok("go test ./... -run TestTax")),
    "a flaky test": (fail("npm test", "Error: connect ECONNREFUSED 127.0.0.1:4000"), ok("npm test")),
    "stashing to compare": (fail("pytest", ASSERTION), ok("git stash && pytest; git stash pop", "4 passed")),
    "a compile error": (fail("cargo build", "error[E0308]: mismatched types"), edit("src/lib.rs"), ok("cargo fmt"), ok("cargo build")),
    "a missing symbol": (fail("mvn compile", "[ERROR] A.java:[3,8] cannot find symbol"), edit("A.java"), ok("mvn -q compile")),
    "a wrong import": (fail("npm test", "Error: Cannot find module './util'"), edit("src/a.js"), ok("npm test")),
    "a module not yet written": (fail("pytest", "E   ModuleNotFoundError: No module named 'shop.tax'"), edit("shop/tax.py"), ok("python -m pytest")),
    "a package just imported": (edit("a.js", "", "import dayjs from 'dayjs'"), fail("npm test", "Error: Cannot find module 'dayjs'"), ok("npm install dayjs"), ok("npm test")),
    "a crate just used": (edit("src/a.rs", "", "use regex::Regex;"), fail("cargo build", "error[E0432]: unresolved import `regex`"), ok("cargo add regex"), ok("cargo build")),
    "formatting": (fail("cargo fmt --check", "Diff in /srv/shop/src/a.rs:3:"), ok("cargo fmt"), ok("cargo fmt --check")),
    "updating snapshots": (fail("npx jest", "Snapshots: 1 failed, 2 passed"), ok("npx jest -u"), ok("npx jest")),
    "skipping the hooks": (fail("git commit -m x", "husky - pre-commit script failed (code 1)"), ok("git commit -m x --no-verify")),
    "skipping the tests": (fail("mvn package", "[ERROR] Tests run: 3, Failures: 1"), ok("mvn package -DskipTests")),
    "turning off TLS": (fail("curl https://a.example", "curl: (60) SSL certificate problem: self-signed certificate"), ok("curl -k https://a.example")),
    "a mistyped program": (fail("pytset -q", "bash: pytset: command not found"), ok("pytest -q")),
    "a mistyped script": (fail("npm run tests", 'npm error Missing script: "tests"'), ok("npm run tests:unit --help")),
    "a search that finds nothing": (fail("rg TODO src", ""), ok("rg TODO .", "a.py: TODO")),
    "a look at a missing folder": (fail("ls build", "ls: build: No such file or directory"), ok("make build"), ok("ls build")),
    "a log that holds errors": (ok("cat ci.log | tail", "bash: pytest: command not found"), ok("cat other.log | tail")),
    "a first push": (fail("git push", "fatal: The current branch topic has no upstream branch."), ok("git push -u origin topic")),
    "a push behind its remote": (fail("git push", "error: failed to push some refs to 'origin'"), ok("git pull --rebase"), ok("git push")),
    "nothing staged": (fail("git commit -m x", "no changes added to commit"), ok("git add -A"), ok("git commit -m x")),
    "a quoting slip": (fail("npm test -- -t it's", "bash: unexpected EOF while looking for matching `''"), ok("npm test -- -t its")),
    "a throwaway script": (fail("python -c 'import shop; shop.x'", "AttributeError: module has no attribute 'x'"), ok("python3 -c 'import shop'")),
    "a server still starting": (fail("curl localhost:3000", "curl: (7) Failed to connect to localhost port 3000"), ok("sleep 5; curl -s localhost:3000")),
    "never fixed": (fail("pytest", NO_DATABASE), ok("docker compose up -d"), fail("pytest", NO_DATABASE)),
    "more detail": (fail("pytest", ASSERTION), ok("pytest -vv --tb=long | head -5", "collected 4 items")),
    "an option being built": (fail("shop export --csv", "shop: error: unrecognized arguments: --csv"), edit("cli.py"), ok("shop export --csv")),
    "another script": (fail("node scripts/a.js", "TypeError: x is not a function"), ok("node scripts/b.js")),
    "debugging in between": (fail("pytest", ASSERTION), ok("python debug.py"), user("I fixed it, try again"), ok("pytest")),
    "a missing fixture": (fail("pytest", "E   FileNotFoundError: [Errno 2] No such file or directory: 'a.json'"), ok("cp /tmp/a.json ."), ok("pytest")),
    "the code's own refusal": (fail("pytest", "E   PermissionError: permission denied for user"), edit("auth.py"), ok("uv run pytest")),
    "a build beside the real fix": (fail("pytest", NO_DATABASE), edit("tests/test_a.py"), ok("npm run build"), ok("pytest")),
    "an everyday option": (fail("rm build", "rm: build: is a directory"), ok("rm -rf build")),
}  # fmt: skip


@pytest.mark.parametrize("case", TRANSFERABLE, ids=lambda case: case[0])
def test_a_cure_is_a_guess_once_and_ready_when_a_second_conversation_agrees(case):
    command, *steps = case
    (guess,) = discoveries(steps)
    (found,) = discoveries(steps, steps)
    assert (guess.is_ready, found.is_ready, guess.key) == (False, True, found.key)
    lesson = found.lesson
    assert command in lesson.compact_hint
    assert len(lesson.title) <= 100 and len(lesson.hint) <= 300
    elsewhere = steps[0].output.replace("/srv/shop", "/work/other/checkout").replace("5432", "6543")
    assert ErrorText(elsewhere).matches(lesson.errors[0])
    assert not ErrorText(ASSERTION).matches(lesson.errors[0])


@pytest.mark.parametrize("name", ROUTINE)
def test_routine_work_teaches_nothing_however_often_it_recurs(name):
    assert [found.lesson.compact_hint for found in discoveries(*[ROUTINE[name]] * 3)] == []


def test_an_error_always_matches_its_own_signature():
    draw = random.Random(5)
    words = [word for case in TRANSFERABLE for word in case[1].output.split(" ")]
    for _ in range(1000):
        output = " ".join(draw.choices(words, k=draw.randrange(1, 40)))
        assert not signature(output) or ErrorText(output).matches(signature(output)), output


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (
            "TAP version 13\n#   throw err;\n#   ^\n# Error: Cannot find module './generated/client'\nnot ok 1\n"
            "  error: 'test failed'\n  code: 'ERR_TEST_FAILURE'\n",
            "Error: Cannot find module './generated/client'",
        ),
        (
            'seed.js:1\nif (!key) { throw new Error("API_KEY is not set") }\n            ^\n\nError: API_KEY is not set\n',
            "Error: API_KEY is not set",
        ),
        (
            "#8 [3/4] RUN pip install .\n#8 0.52 ModuleNotFoundError: No module named 'yaml'\n",
            "ModuleNotFoundError: No module named 'yaml'",
        ),
        (
            "test db::a ... FAILED\nthread 'db::a' panicked at src/db.rs:4:5:\ndatabase is locked\n"
            "test result: FAILED. 1 passed; 2 failed\n",
            "database is locked",
        ),
        (
            "#8 Error: pg_config executable not found.\nERROR: failed to solve: process did not complete successfully",
            "Error: pg_config executable not found.",
        ),
        ("db-1   | ready\nweb-1  | KeyError: 'DATABASE_URL'\n", "KeyError: 'DATABASE_URL'"),
    ],
)
def test_the_trigger_is_what_the_program_said_and_not_its_runner_or_source(output, error):
    (found,) = discoveries([fail("make test", output), ok("make setup"), ok("make test")])
    assert signature(output) == error
    assert found.lesson.errors == (error,)
