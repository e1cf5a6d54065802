"""Reading linters' output, and the table of what their rules ask for."""

import random
import re

import pytest

from expcap.mining.traps import linters
from expcap.mining.traps.linters import Breach, advice, breaches

CLIPPY = "= help: for further information visit https://rust-lang.github.io/rust-clippy/master/index.html"
# Each output, then its breaches as "linter|rule|check|message|path".
SAMPLES = [
    (
        "open.go:6:15: Error return value of `f.Close` is not checked (errcheck)\n\tdefer f.Close()\n\t             ^\n"
        "open.go:9:2: G304: Potential file inclusion via variable (gosec)\n"
        "open.go:7:5: SA5011(related information): this check suggests nil (staticcheck)\n"
        "open.go:12: line is 131 characters (lll)\n3 issues:\n* errcheck: 1",
        "golangci-lint|errcheck||Error return value of `f.Close` is not checked|open.go",
        "golangci-lint|gosec|G304|Potential file inclusion via variable|open.go",
        "golangci-lint|lll||line is 131 characters|open.go",
    ),
    ("a.go:3:6: func old is unused (U1000)", "staticcheck|U1000||func old is unused|a.go"),
    ("# shop\n./a.go:9:2: unreachable code\n./a.go:4:2: undefined: x", "go vet|unreachable||unreachable code|./a.go"),
    ("a.py:1:8: F401 [*] `os` imported but unused", "ruff|F401||`os` imported but unused|a.py"),
    ("./a.py:4:80: E501 line too long (91 > 79)", "ruff|E501||line too long (91 > 79)|./a.py"),
    ("a.py:1:8: unused-import: [*] `os` is unused", "ruff|unused-import||`os` is unused|a.py"),
    (
        "E741 Ambiguous name: `l`\n --> a.py:2:1\n  |\n2 | l = 1\n  | ^\n\nI001 [*] Import block is un-sorted",
        "ruff|E741||Ambiguous name: `l`|a.py",
        "ruff|I001||Import block is un-sorted|",
    ),
    ("unformatted: File would be reformatted\n  --> a.py:2:1", "ruff|unformatted||File would be reformatted|a.py"),
    ("a.py:1:0: W0611: Unused import os (unused-import)", "pylint|unused-import||Unused import os|a.py"),
    (
        ">> Issue: [B101:assert_used] Use of assert.\n   Severity: Low   Confidence: High\n   Location: ./a.py:4:8",
        "bandit|B101||Use of assert.|./a.py",
    ),
    (
        "  9:1  warning  Unexpected console statement  no-console\n\n/app/b.ts\n"
        "  1:8  error  Unexpected any   @typescript-eslint/no-explicit-any\n\n✖ 2 problems",
        "eslint|no-console||Unexpected console statement|",
        "eslint|@typescript-eslint/no-explicit-any||Unexpected any|/app/b.ts",
    ),
    (
        "./app/[id]/page.tsx\n4:7  Error: Use const.  prefer-const",
        "eslint|prefer-const||Use const.|./app/[id]/page.tsx",
    ),
    ("C:\\app\\a.js:2:1: Unexpected var. [Error/no-var]", "eslint|no-var||Unexpected var.|C:\\app\\a.js"),
    (
        "a.ts:3:7 lint/style/useConst  FIXABLE  ━━━━━\n\n  × Assigned once.\n\nb.ts format ━━━━━",
        "biome|lint/style/useConst||Assigned once.|a.ts",
        "biome|format|||b.ts",
    ),
    ("  ! eslint(no-debugger): Not allowed\n   ,-[a.js:3:15]", "oxlint|no-debugger||Not allowed|a.js"),
    ("a.js:3:15: Not allowed [Warning/eslint(no-debugger)]", "oxlint|no-debugger||Not allowed|a.js"),
    ("a.js:3:15: warning eslint(no-debugger): Not allowed help: Remove it", "oxlint|no-debugger||Not allowed|a.js"),
    ("a.css\n  1:22  ✖  Empty block   block-no-empty", "stylelint|block-no-empty||Empty block|a.css"),
    ("a.md:2 error MD040/fenced-code-language Name a language", "markdownlint|MD040||Name a language|a.md"),
    (" a.md\n 3:9  warning  Avoid 'very'.   House.Weasel", "vale|House.Weasel||Avoid 'very'.|a.md"),
    ("./a.md:6: teh ==> the", "codespell|misspelling||teh ==> the|./a.md"),
    (
        f"   {CLIPPY}#ptr_arg\n\n"
        "error[E0308]: mismatched types\n --> src/a.rs:1:1\n\n"
        f"error: needless `mut`\n --> src/a.rs:2:9\n  |\n2 | f(&mut v)\n  |\n  {CLIPPY}#unnecessary_mut_passed\n"
        "  = help: to override `-D warnings` add `#[allow(clippy::unnecessary_mut_passed)]`\n\n"
        "warning: unused import: `a`\n --> src/b.rs:1:5\n  |\n  = note: `#[warn(unused_imports)]` on by default\n\n"
        "warning: unused import: `b`\n --> src/c.rs:1:5\n  |",
        "clippy|ptr_arg|||",
        "clippy|unnecessary_mut_passed||needless `mut`|src/a.rs",
        "rustc|unused_imports||unused import: `a`|src/b.rs",
        "rustc|unused_imports||unused import: `b`|src/c.rs",
    ),
    (
        "src/a.rs:4:17: warning: unused variable: `x`: help: prefix it\n"
        "src/a.rs:2:30: error: unneeded `return` statement",
        "rustc|unused_variables||unused variable: `x`|src/a.rs",
        "clippy|needless_return||unneeded `return` statement|src/a.rs",
    ),
    (
        "error: useless use of `vec!`\nerror: could not compile `shop` (lib) due to 1 previous error",
        "clippy|useless_vec||useless use of `vec!`|",
    ),
    ("a.rb:3:5: C: [Correctable] Style/GuardClause: Use a guard.", "rubocop|Style/GuardClause||Use a guard.|a.rb"),
    ("[ant:checkstyle] [WARN] /s/A.java:3:8: Unused. [UnusedImports]", "checkstyle|UnusedImports||Unused.|/s/A.java"),
    ("[ERROR] s/A.java:[3,8] (sizes) LineLength: Too long.", "checkstyle|LineLength||Too long.|s/A.java"),
    ("s/A.java:7:\tGuardLogStatement:\tGuard it", "pmd|GuardLogStatement||Guard it|s/A.java"),
    ("[INFO] PMD Failure: shop.A:7 Rule:EmptyCatchBlock Priority:3 Empty.", "pmd|EmptyCatchBlock||Empty.|"),
    ("A.kt:1:1: Wildcard (standard:no-wildcard-imports)", "ktlint|standard:no-wildcard-imports||Wildcard|A.kt"),
    ("/s/A.kt:4:9: A magic number. [MagicNumber]", "detekt|MagicNumber||A magic number.|/s/A.kt"),
    ("A.swift:3:9: error: Force Cast Violation: Avoid it (force_cast)", "swiftlint|force_cast||Avoid it|A.swift"),
    (
        "/s/A.cs(9,17): error CA1822: Can be static (https://example.com/ca1822) [/s/A.csproj]",
        "dotnet|CA1822||Can be static|/s/A.cs",
    ),
    (
        "FILE: /s/a.php\n 3 | ERROR   | [x] Found a tab (Generic.Space.Tab.Found)\n"
        " 9 | WARNING | [ ] Line is too\n   |    | long\n   |    | (Generic.Files.LineLength.TooLong)",
        "phpcs|Generic.Space.Tab.Found||Found a tab|/s/a.php",
        "phpcs|Generic.Files.LineLength.TooLong||Line is too|/s/a.php",
    ),
    (
        "┃ [F] → Function body is nested too deep.\n┃       lib/a.ex:9:7 #(A.run)",
        "credo|Nesting||Function body is nested too deep.|lib/a.ex",
    ),
    ("   info - lib/a.dart:3:5 - No print. - avoid_print", "dart analyze|avoid_print||No print.|lib/a.dart"),
    ("   info • No print • lib/a.dart:3:5 • avoid_print", "dart analyze|avoid_print||No print|lib/a.dart"),
    (
        "a.cc:4:9: error: use nullptr [modernize-use-nullptr,-warnings-as-errors]",
        "clang-tidy|modernize-use-nullptr||use nullptr|a.cc",
    ),
    ("In a.sh line 2:\ncd $1\n   ^-- SC2086 (info): Double quote.", "shellcheck|SC2086||Double quote.|a.sh"),
    ("a.sh:2:4: note: Double quote. [SC2086]", "shellcheck|SC2086||Double quote.|a.sh"),
    (
        "ci.yml:7:9: shellcheck reported issue in this script: SC2086:info:1:6: Double quote [shellcheck]\n"
        'ci.yml:7:26: undefined variable "foo" [expression]',
        "shellcheck|SC2086||Double quote|ci.yml",
        'actionlint|expression||undefined variable "foo"|ci.yml',
    ),
    ("Dockerfile:2 DL3008 warning: Pin versions", "hadolint|DL3008||Pin versions|Dockerfile"),
    (
        "a.yml\n  1:8  error  trailing spaces  (trailing-spaces)",
        "yamllint|trailing-spaces||trailing spaces|a.yml",
    ),
    ("a.yml:1:4: [error] too many spaces (colons)", "yamllint|colons||too many spaces|a.yml"),
]
NOT_LINT = [
    "a.go:4:2: undefined: x (typecheck)",
    "./a.go:4:2: declared and not used: x",
    "./a.go:4:9: cannot use 300 (untyped int constant) as byte value in assignment (overflows)",
    "    a_test.go:12: got 3, want 4 (retries)\n--- FAIL: TestRetry (0.00s)",
    "a.go:12:func (s *Store) Close() (error)\na.go:14:\treturn wrap(err)",
    "a.ts(3,5): error TS2322: Type 'string' is not assignable to type 'number'.",
    "a.ts:3:5 - error TS2304: Cannot find name 'x'.",
    'a.py:3:5: error: Name "x" is not defined  [name-defined]',
    "error[invalid-assignment]: Not assignable\n --> a.py:3:5",
    "b.py:1:5: invalid-syntax: Expected an identifier\n./b.py:1:6: E999 SyntaxError: invalid syntax",
    "b.py:1:5: E0001: Parsing failed: 'invalid syntax' (syntax-error)",
    "a.py:3:import os  # noqa: F401\nFAILED a.py::test_total - assert 1 == 2",
    "/app/b.js\n  1:1  error  Parsing error: Unexpected token",
    "b.js:1:1 parse ━━━━━\n\nb.js format ━━━━━\n\n  × Code formatting aborted due to parsing errors.",
    "error[E0425]: cannot find value `x`\n --> src/a.rs:2:5\n\nerror: expected `;`\n --> src/a.rs:3:9",
    "a.c:3:9: warning: unused variable 'x' [-Wunused-variable]",
    "A.cs(3,9): error CS0103: The name 'x' does not exist [/s/A.csproj]",
    "[ERROR] /s/A.java:[3,8] cannot find symbol",
    "a.rb:3:5: E: Lint/Syntax: unexpected token",
    "  error - lib/a.dart:3:5 - Undefined name 'x'. - undefined_identifier",
    "a.yml\n  2:1       error    syntax error: found a tab  (syntax)",
    "# shellcheck disable=SC2086\n#[allow(dead_code)]",
]
PREFIXES = [
    *("[lint] ", "web:lint: ", "@shop/web:test:unit: ", "apps/web lint: ", "api-1  | ", "#12 3.45 "),
    "lint\tRun lint\t2025-01-02T03:04:05.678Z ",
]


def prefixed(prefix, output):
    return "\n".join(prefix + line for line in output.split("\n"))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample[1].partition("|")[0])
def test_each_format_is_read_with_or_without_a_runners_prefix(sample):
    output, *rows = sample
    expected = [Breach(**dict(zip(Breach.FIELDS, row.split("|")))) for row in rows]
    assert breaches(output) == expected
    assert breaches(output.replace("\n", "\r\n")) == expected
    for prefix in PREFIXES:
        assert breaches(prefixed(prefix, output)) == expected, prefix


def test_every_format_has_a_sample():
    text = "\n\n".join(sample[0] for sample in SAMPLES)
    assert [name for name, pattern in linters._patterns().items() if not pattern.search(text)] == []


@pytest.mark.parametrize("output", NOT_LINT)
def test_other_failures_and_source_code_are_not_breaches(output):
    assert breaches(output) == []


def test_cut_and_shuffled_output_is_read_alike_under_a_prefix():
    chance = random.Random(1)
    lines = "\n".join([*(sample[0] for sample in SAMPLES), *NOT_LINT]).split("\n")
    lines = [line for line in lines if not line.startswith("[")]  # Only one prefix is dropped.
    for _ in range(300):
        output = "\n".join(chance.choices(lines, k=8))[: chance.randrange(600)]
        found = breaches(output)
        assert all(breach.rule and isinstance(advice(breach), str) for breach in found)
        assert breaches(prefixed(chance.choice(PREFIXES), output)) == found


@pytest.mark.parametrize(
    ("linter", "rule", "check", "words"),
    [
        ("golangci-lint", "gosec", "G306", "0o600"),
        ("golangci-lint", "perfsprint", "error-format", "errors.New"),
        ("golangci-lint", "stylecheck", "ST1005", "lower case"),
        ("staticcheck", "ST1005", "", "lower case"),
        ("ruff", "B904", "", "from err"),
        ("ruff", "raise-without-from-inside-except", "", "from err"),
        ("eslint", "@typescript-eslint/no-shadow", "", "enclosing scope"),
        ("oxlint", "no-explicit-any", "", "unknown"),
        ("biome", "lint/style/useTemplate", "", "template literal"),
    ],
)
def test_advice_is_by_check_else_by_rule(linter, rule, check, words):
    assert words in advice(Breach(linter=linter, rule=rule, check=check, message=""))


def test_an_unknown_rule_has_no_advice():
    assert advice(Breach(linter="golangci-lint", rule="gosec", check="G999", message="")) == ""
    assert advice(Breach(linter="other", rule="B904", message="")) == ""


def test_each_order_is_one_short_line_that_silences_nothing():
    for rule, order in linters._orders().items():
        assert len(order) <= 170, rule
        assert re.fullmatch(r"[A-Z].*\.`?", order), rule
        assert order.count("`") % 2 == 0, rule
        assert not re.search(r"nolint|nosec|# noqa|disable|-ignore|allow\(", order), rule
