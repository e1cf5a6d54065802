"""Whether a command really failed, whatever its exit code says."""

import pytest
from support.conversations import fail, ok

from expcap.shell.failure import has_failed

ASSERTION = "FAILED tests/test_cart.py::test_total - assert 4 == 5\n1 failed, 3 passed in 0.2s"


@pytest.mark.parametrize(
    ("step", "failed"),
    [
        (fail("pytest", ASSERTION), True),
        (fail("./deploy.sh", ""), True),
        (ok("pytest 2>&1 | tail -3", ASSERTION), True),
        (ok("npm test; echo done", "Tests: 2 failed, 5 passed"), True),
        (ok("cargo build 2>&1 | grep error", "error[E0308]: mismatched types"), True),
        (ok("mvn test | tail", "[INFO] BUILD FAILURE"), True),
        (ok("go test ./...", "FAIL\tshop/cart").replace(status="unknown"), True),
        (fail("rg TODO", "bash: rg: command not found"), True),
        (ok("npm run dev", "ready on :3000").replace(status="unknown"), False),
        (ok("pytest", "ERROR: logged by a passing test"), False),
        (ok("bun test | tail", "error: expected by the test\n 12 pass\n 0 fail"), False),
        (ok("cargo test | tail", "test result: ok. 3 passed; 0 failed"), False),
        (ok("git log | head", "abc Fix 3 errors in FAILED builds"), False),
        (ok("cat ci.log | tail", ASSERTION), False),
        (ok("git commit -m 'Fix 3 errors\n\nDetails'", "[main abc] Fix 3 errors"), False),
        (fail("grep -r TODO src", ""), False),
        (fail("test -f .env", ""), False),
        (fail("ls nothing", "ls: cannot access 'nothing': No such file or directory"), False),
        (fail("git diff --exit-code", "-raise Error"), False),
        (fail("npm run build && grep -c x dist/a.js", "built\n0"), False),
    ],
    ids=lambda value: getattr(value, "text", None),
)
def test_whether_a_command_really_failed(step, failed):
    assert has_failed(step) is failed
