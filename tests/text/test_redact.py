"""The secret rules. Every secret here is assembled at run time, so that no file of the project holds one."""

import json
import random
import string
from pathlib import Path

import pytest
from support.harness import made_up

from expcap.store.lessons.sources import parse_lesson
from expcap.text.redact import MARK, find_secrets, redact, redact_all, sanitize

SECRET = made_up(24)
LONG = made_up(40, seed=1)
UPPER = made_up(16, string.ascii_uppercase + string.digits)
HEX = made_up(32, "0123456789abcdef")
JWT = f"eyJ{made_up(20)}.eyJ{made_up(30, seed=2)}.{LONG}"
PEM = "-----{} {}PRIVATE KEY-----"

KEYS = [
    *(cue + LONG for cue in ("sk-", "sk-proj-", "sk-ant-api03-", "sk_live_", "whsec_", "ghp_", "ghs_", "github_pat_")),
    *(cue + LONG for cue in ("glpat-", "npm_", "hf_", "AIza", "ya29.", "xoxb-12345-", "pypi-Ag", "dckr_pat_", "hvs.")),
    *(cue + UPPER for cue in ("AKIA", "ASIA", "LTAI")),
    "dapi" + HEX,
    "cio" + made_up(32),
    f"SG.{SECRET}.{LONG}",
    f"1234567890:AA{made_up(33)}",
    JWT,
]
# <> stands for the secret.
CARRIERS = [
    "postgres://app:<>@db.internal:5432/shop",
    "redis://:<>@cache:6379",
    "ENV DB_PASSWORD <>",
    'const API_KEY: &str = "<>";',
    'storePassword "<>"',
    "keytool -list -storepass <>",
    "git clone https://<>@github.com/acme/shop",
    "https://acme.blob.core.windows.net/x?sv=1&sig=<>&se=2",
    "https://api.example.com/v1?access_token=<>&page=2",
    "https://hooks.slack.com/services/T0/B0/<>",
    "Authorization: Bearer <>",
    "curl -H 'authorization: Basic <>' localhost",
    '{"Authorization": "token <>"}',
    "X-Api-Key: <>",
    "Cookie: session=<>",
    "deploy --token <> --verbose",
    "deploy --api-key=<>",
    'deploy --password "<>"',
    "mysql -u root -p<> shop",
    "docker login -u ci -p <> registry",
    "sshpass -p <> ssh host",
    "redis-cli -a <> ping",
    "curl -u admin:<> localhost",
    "export AWS_SECRET_ACCESS_KEY=<>",
    "aws configure set aws_secret_access_key <>",
    "PGPASSWORD=<> psql",
    "DB_PASS=<>",
    "STRIPE_KEY=<>",
    "SECRET_KEY_BASE=<>",
    "password: <>",
    "  client_secret: '<>'",
    'apiKey = "<>";',
    'token := "<>"',
    "'password' => '<>',",
    'api_key: str = "<>"',
    'os.environ["API_TOKEN"] = "<>"',
    '{\\"password\\": \\"<>\\"}',
    "Server=db;User Id=sa;Password=<>;",
    "AccountName=x;AccountKey=<>;",
    "//registry.example.com/:_authToken=<>",
    "machine example.com login ci password <>",
    "<password><></password>",
    "CREATE USER app WITH PASSWORD '<>';",
    "the API key is <>",
    "my password is <>",
    "数据库密码是 <>",
    "密码：<>，不要外传",
    *(line.replace("⏎", "\n") for line in (Path(__file__).parent / "carriers.txt").read_text("utf-8").splitlines()),
]
READABLE = [
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "sha256:" + made_up(64, "0123456789abcdef"),
    "id 123e4567-e89b-12d3-a456-426614174000",
    "export OPENAI_API_KEY=sk-...",
    "export OPENAI_API_KEY=sk-" + "x" * 30,
    "export ANTHROPIC_API_KEY=sk-ant-" + "X" * 30,
    "API_KEY=your-api-key-here",
    "API_KEY=YOUR_API_KEY_GOES_IN_THIS_PLACE",
    "API_KEY=<your key>",
    "TOKEN=$GITHUB_TOKEN",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    "Authorization: Bearer $TOKEN",
    "Authorization: Bearer YOUR_ACCESS_TOKEN",
    "postgres://user:password@localhost/db",
    "postgres://app:${DB_PASSWORD}@db/shop",
    'password="proxy-pass"',
    "http://localhost:8080/users/@me",
    "git@github.com:acme/shop.git",
    'password = os.environ["DB_PASSWORD"]',
    "password = getpass()",
    "token = self.next_token",
    "token = tokens[0]",
    "def login(user: str, password: str) -> None:",
    "connect(user=user, password=password)",
    "connect(password=db_password, token=access_token)",
    "if password == confirmation:",
    "max_tokens=4096",
    f'"nextPageToken": "{SECRET}"',
    "tokenizer = 'bert-base-uncased'",
    'SORT_KEY = "created_at_descending"',
    "CACHE_KEY=user-profile-v2",
    'token = "authentication_required"',
    "secretKey: Uint8Array",
    "password: required",
    "--password-stdin",
    "use --token to authenticate",
    "the --password option is deprecated",
    "mysql -u root -p shop",
    "docker login -u ci && docker run -p 8080:80 app",
    "the password is incorrect",
    "Error: invalid token: unexpected end of input",
    "ssh_private_key: ~/.ssh/id_ed25519",
    "pip install scikit-learn task-runner-for-Python3-projects",
    "3 passed, 1 failed; first_pass=True",
    "密码是必填项",
    "pytest -k login -p no:cacheprovider",
    "pytest tests/login -p no:cacheprovider",
    "pytest -m mongo -p no:warnings",
    "git checkout feature/sk-1234-fix-login",
    "git checkout -b sk-1234-fix-login-redirect-v2",
    "find . -name mysql -print",
    "find /var/lib/mysql -path '*.log' -prune",
    "mkdir login -p build",
    "mysql -p* && git clone https://*:*@*",
    "docker run --name mysql -p3306:3306 mysql:8",
    "docker run --name mongo -p 27017:27017 mongo",
    "docker compose exec mongo mkdir -p /data/db",
    "mysql --protocol=tcp -h db -P 3306",
    "git log -p -- src/login",
    "docker run -u 1000:1000 curlimages/curl http://app",
    "kubectl create secret generic db-credentials --from-file=password=./pw.txt",
    "kubectl get secret app-tls-2024 -o yaml",
    "docker build --secret id=npmrc,src=.npmrc .",
    "secretName: app-tls-2024",
    "git commit -m 'Fix password reset for oauth2 users'",
    "git commit -m 'Move password hashing to argon2id'",
    "the password is stored in 1Password",
    "9fceb02d0ae598e95dc970b74767f19372d61af8 Refresh the token",
    "   12e7e04..97fdd24  dev/token-usage",
    "--- PASS: TestGetWorktreeID (0.00s)",
    "PASS: test_oauth2",
    "PWD=/srv/app2",
    "password_encryption = scram-sha-256",
    "PASSWORD_MIN_LENGTH=12",
    "echo $TOKEN | docker login --password-stdin",
    "echo y | npm login",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password",
    'fields = ["password", "email"]',
    'errors.add("password", "is too short")',
    '"password": "Password is required"',
    'autocomplete="current-password" type="password"',
    "ssh-keygen -t ed25519 -N '' -f key",
    "#include <private/qobject_p.h>",
    "Wrap it in `<private>` to keep it out.",
    *(
        f"{command} {key_id}"
        for command in ("gpg --recv-key", "gpg --default-key", "apt-key adv --recv-keys", "git config user.signingkey")
        for key_id in (HEX[:16].upper(), "0x" + HEX[:16].upper(), (HEX + HEX[:8]).upper(), HEX + HEX[:8])
    ),
    "cache restore --key deps-v2-a1b2c3d4e5",
    f"Cache restored from key: Linux-node-{HEX}{HEX}",
    "- name: IMAGE\n  value: postgres16\n- name: DB_PASSWORD\n  valueFrom: {}",
    '[{"name": "IMAGE", "value": "postgres"}, {"name": "DB_PASSWORD"}]',
    "git config credential.helper osxkeychain",
    "npm config set //r/:_authToken $NPM_TOKEN",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_a_key_is_known_by_its_shape_wherever_it_stands(key):
    for frame in ("{}", "use {} now", "line\\n{}", '"{}"', "密钥{}。", "({})"):
        assert redact(frame.format(key)) == frame.format(MARK)


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_secret_is_known_by_what_carries_it(carrier):
    cleaned = redact(carrier.replace("<>", SECRET))
    assert MARK in cleaned
    assert SECRET[:8] not in cleaned
    assert cleaned.endswith(carrier.rpartition("<>")[2])
    assert not list(find_secrets(cleaned))


@pytest.mark.parametrize("password", ["hunter" + "2", "p@ss:w0" + "rd!", "correcthorse", "Tr0ub4" + "dor&3"])
def test_passwords_that_people_choose(password):
    for carrier in ('password = "<>"', "DB_PASSWORD=<>", "mysql://app:<>@db/shop", "--password=<>"):
        assert redact(carrier.replace("<>", password)) == carrier.replace("<>", MARK)


@pytest.mark.parametrize("value", [SECRET, HEX[:16], HEX + HEX[:8], made_up(20, string.ascii_lowercase)])
def test_a_name_gives_away_a_value_of_any_shape(value):
    for carrier in (
        "- value: <>\n  name: DB_PASSWORD",
        '{"value": "<>", "name": "API_TOKEN"}',
        '<add value="<>" key="ApiKey"/>',
        "npm config set //r/:_authToken <>",
        'yarn config set -H "npmAuthToken" <>',
        "git config --global github.token <>",
        "gpg --default-key me --passphrase <>",
    ):
        assert redact(carrier.replace("<>", value)) == carrier.replace("<>", MARK)


@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
def test_a_private_key_goes_whole(kind, newline):
    key = newline.join([PEM.format("BEGIN", kind), made_up(64), made_up(64, seed=3), PEM.format("END", kind)])
    assert redact(f"before {key} after") == f"before {MARK} after"
    assert made_up(64)[:8] not in redact(key[:120])


@pytest.mark.parametrize("margin", ["{}:", "keys/deploy-{}-", "+", "    {}\t", "> "])
def test_a_private_key_goes_when_its_lines_are_numbered_or_an_end_is_missing(margin):
    body = [made_up(64, seed=seed) for seed in range(3)]
    lines = [PEM.format("BEGIN", ""), *body, PEM.format("END", "")]
    for shown in (lines, lines[:-1], lines[1:]):
        cleaned = redact("\n".join(margin.format(number) + line for number, line in enumerate(shown, 1)))
        assert not any(line[-12:] in cleaned for line in body)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a <private>b</private> c <private>d</private>", "a # c #"),
        ("a <PRIVATE>b\n\nc</Private > d", "a # d"),
        ("a <private>b\nc", "a #"),
        ("a <private>b <private>c</private> d</private> e", "a # e"),
        ("a `<private>`b</private> c", "a `# c"),
        ("a\n[cut]\nb</private> c", "a\n[cut]\n# c"),
        ("a </private> b", "a </private> b"),
    ],
)
def test_what_is_tagged_as_private_goes(text, left):
    assert redact(text) == left.replace("#", MARK)


def test_private_text_goes_before_the_size_limit_can_cut_its_tag_out():
    assert "Falcon" not in sanitize(f"{'a ' * 30_000}<private>{'b ' * 30_000}Falcon", 1000)


@pytest.mark.parametrize("text", READABLE)
def test_ordinary_text_stays_readable(text):
    assert redact(text) == text


def test_a_secret_cut_by_the_size_limit_is_still_redacted():
    for offset in range(0, 60, 7):
        assert LONG[:12] not in sanitize(f"{'a' * (450 + offset)} ghp_{LONG} {'b' * 5000}", 1000)


def test_a_secret_is_known_by_its_json_key():
    given = {"password": SECRET, "env": {"API_TOKEN": LONG}, "key": "name", "tokens": 5, "list": [f"ghp_{LONG}"]}
    assert redact_all(given) == {**given, "password": MARK, "env": {"API_TOKEN": MARK}, "list": [MARK]}


@pytest.mark.parametrize("carrier", CARRIERS)
def test_json_and_front_matter_still_parse(carrier):
    text = carrier.replace("<>", SECRET)
    for value in (text, f'say "{text}"', f"{text}\nnext"):
        cleaned = json.loads(redact(json.dumps({"text": value, "after": 1}, ensure_ascii=False)))
        assert cleaned["after"] == 1
        assert SECRET not in cleaned["text"]
    quoted = json.dumps(text, ensure_ascii=False)
    lesson = parse_lesson("x.md", f"---\nerrors: [{quoted}, other]\ncheck: {quoted}\n---\n# Title\n\n{text}")
    assert SECRET not in repr(lesson)
    assert (lesson.errors[1], lesson.title) == ("other", "Title")


def test_a_secret_at_the_end_of_an_inline_list_leaves_the_bracket():
    lesson = parse_lesson("x.md", f"---\ncommands: [make, deploy --token {SECRET}]\n---\n# Title\n")
    assert len(lesson.commands) == 2
    assert SECRET not in lesson.commands[1]


def test_redaction_is_idempotent_on_any_mix():
    draw = random.Random(6)
    pieces = [*KEYS, *READABLE, *(carrier.replace("<>", SECRET) for carrier in CARRIERS)]
    for _ in range(1500):
        text = draw.choice([" ", "\n", ", ", "; "]).join(draw.sample(pieces, 4))
        once = redact(text)
        assert redact(once) == once, text
        assert LONG not in once
