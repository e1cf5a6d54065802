"""Which commands print a secret, and which store one."""

import pytest

from expcap.text.exposure import prints_a_secret, without_written_secrets
from expcap.text.redact import MARK

PRINT_A_SECRET = [
    *("rtk env", "rtk pass show db", "timeout 5 pass shop/db", "A=1 /usr/bin/env -0 2>&1", "rtk bash -c 'env'"),
    *("doppler secrets", "infisical secrets --env dev", "railway variables --kv", "helm get values a"),
    *("direnv export bash", "netlify env:list", "echo $STRIPE_SK", 'rtk echo "${MAPS_V2}"', "dotenv set FOO bar"),
]
PRINT_NONE = [
    *("python -m venv env", "rtk ls env", "go env", "conda env list", "grep -rn secrets", "cd secrets", "set -e"),
    *("set -euo pipefail", "env -i make", "git commit -m 'Make the tests pass again'", "echo tests pass now"),
    *("echo $JAVA_HOME", "echo $PATH", "helm list", "direnv allow"),
]


@pytest.mark.parametrize("command", PRINT_A_SECRET + PRINT_NONE)
def test_a_command_prints_a_secret_whatever_launches_it(command):
    assert prints_a_secret(command, "") == (command in PRINT_A_SECRET)


@pytest.mark.parametrize(
    "command",
    [
        *("dotenv set FOO <>", "npx dotenvx set FOO <> && make", "dotenv -f .env.local set FOO <> 2>&1"),
        *("fly secrets set FOO=<>", "heroku config:set FOO=<>", "netlify env:set FOO <>", "vault kv put kv/a b=<>"),
        *('railway variables --set "FOO=<>"', "gh secret set FOO < file", "git commit -m 'Keep the env set up here'"),
    ],
)
def test_a_value_given_to_a_store_of_secrets_goes(command):
    assert without_written_secrets(command.replace("<>", "quince" + "marmalade")) == command.replace("<>", MARK)
