"""Telling a correction from a new request, and a lasting one from a passing one. Every message here is made up."""

# ruff: noqa: E501
import pytest
from support.conversations import edit, ok, refuse, reply, user

from expcap.capture.corrections import drafts
from expcap.capture.corrections.cues import looks_like_correction

# What was said, and the title it should get.
DURABLE = [
    ("Could you please not edit existing migrations? We always add a new one instead.", "Do not edit existing migrations"),
    ("Never use ECB mode or PKCS1 padding; always use AES-GCM.", "Never use ECB mode or PKCS1 padding; always use AES-GCM"),
    ("You shouldn't have edited the generated protobuf files.", "Do not edit the generated protobuf files"),
    ("You should have run the linter before committing.", "Run the linter before committing"),
    ("No, use pnpm here, not npm.", "Use pnpm here, not npm"),
    ("Please don't edit the generated client, change the OpenAPI spec and regenerate", "Don't edit the generated client, change the OpenAPI spec and regenerate"),
    ("Hmm, could we avoid mocking the database in these tests? We use the real one.", "Avoid mocking the database in these tests"),
    ("wait - we never commit straight to main", "We never commit straight to main"),
    ("You forgot to run the linter before committing", "Run the linter before committing"),
    ("From now on write the failing test first.", "Write the failing test first"),
    ("That's not right: migrations must be reversible.", "Migrations must be reversible"),
    ("I'd rather you didn't add new dependencies without asking", "Do not add new dependencies without asking"),
    ("Shouldn't we use the existing retry helper in utils/net.py?", "Use the existing retry helper in utils/net.py"),
    ("stop using unwrap() in library code, return a Result", "Stop using unwrap() in library code, return a Result"),
    ("Thanks, but money should be Decimal rather than float", "Money should be Decimal rather than float"),
    ("I told you to keep business logic out of the controllers", "Keep business logic out of the controllers"),
    ("why did you skip the test? never skip a test to get CI green", "Never skip a test to get CI green"),
    ("in this repo we use conventional commits", "In this repo we use conventional commits"),
    ("don't hardcode the port, read it from the config", "Don't hardcode the port, read it from the config"),
    ("Nice, though please use pathlib instead of os.path", "Use pathlib instead of os.path"),
    ("SQL belongs in the repository layer, not in handlers", "SQL belongs in the repository layer, not in handlers"),
    ("Never force-push. It broke Friday's release.", "Never force-push"),
    ("actually, run the migrations first and then seed", "Run the migrations first and then seed"),
    ("would you mind not touching the vendored code?", "Avoid touching the vendored code"),
    ("We shouldn't swallow exceptions like that, log and re-raise", "Do not swallow exceptions like that, log and re-raise"),
    ("不对，不要直接改生成的代码，应该改 proto 文件", "不要直接改生成的代码，应该改 proto 文件"),
    ("以后提交之前先跑一遍测试", "以后提交之前先跑一遍测试"),
    ("我们项目用 uv，别用 pip", "我们项目用 uv，别用 pip"),
    ("記得用現有的 logger，不要用 print", "記得用現有的 logger，不要用 print"),
    ("you should be using the Makefile targets", "Use the Makefile targets"),
    ("tests go in tests/unit, not next to the source", "Tests go in tests/unit, not next to the source"),
]  # fmt: skip
PASSING = [
    "No, make the button blue instead",
    "that's not the wording I wanted, say 'Sign in'",
    "don't use emojis in the heading",
    "Rename it to fetchUser instead of getUser",
    "it's still failing",
    "That didn't work, same error",
    "no, I meant the other file",
    "revert that last change",
    "Don't commit yet",
    "don't do that",
    "let's not bother with Windows for now",
    "wait, why did you delete the README?",
    "you missed the second call site",
    "no need to add a test for this one",
    "hmm, this seems overkill",
    "that's wrong, the total should be 12",
    "no, use 30 instead of 60",
    "don't push it, I will",
    "还是报错",
    "不对，标题颜色改成蓝色",
    "这次先不要提交",
]
NOT_CORRECTIONS = [
    "Add a CSV export. Don't change the public API.",
    "Now write tests for the parser",
    "thanks, looks good",
    "continue",
    "yes please",
    "Can you explain why the cache is never invalidated?",
    "The login page always redirects to /home. Can you look into it?",
    "Users should not be able to delete other people's orders. Implement that.",
    "Replace moment with dayjs instead of date-fns in the new package, and add tests for the date helpers.",
    "I don't know which is better, what do you think?",
    "No problem, go ahead",
    "never mind, I found it",
    "Stop the dev server and commit",
    "why not",
    "Why does the build take so long?",
    "Great. Next, make sure the docs build too",
    "Is there a way to run these in parallel?",
    "commit and push",
    "yes, do that instead",
    "Actually, let's also add a --json flag",
    "make sure the tests pass and then commit",
    "remember the bug from yesterday? it's back",
    "When the token is expired, return 401 instead of 500",
    "Error: do not call setState in render\n    at App (app.js:3)",
    "Here is the log:\n```\nNo, never do this instead\n```",
    "The app shows the wrong total when the cart is empty",
    "Do we always need the second query here? Just curious.",
    "ok now let's do the same for the orders endpoint",
    "帮我加一个导出功能，不要改现有接口",
    "这样写对不对？",
    "好的，继续",
    "我们用户反馈登录很慢，查一下原因",
]


def corrections(*steps):
    return list(drafts.find_corrections([user("Fix the cart total"), edit("cart.py"), *steps]))


@pytest.mark.parametrize(("said", "title"), DURABLE)
def test_a_lasting_correction_becomes_a_lesson_in_the_users_words(said, title):
    (found,) = corrections(reply("Done."), user(said))
    lesson = drafts.draft(found).lesson
    assert lesson.title == title
    assert said in lesson.body


@pytest.mark.parametrize("said", PASSING)
def test_a_passing_correction_stays_history(said):
    (found,) = corrections(reply("Done."), user(said))
    assert drafts.draft(found) is None


@pytest.mark.parametrize("said", NOT_CORRECTIONS)
def test_an_ordinary_message_is_no_correction(said):
    assert not looks_like_correction(said)
    assert corrections(reply("Done."), user(said)) == []


def test_the_first_prompt_has_nothing_to_correct():
    assert list(drafts.find_corrections([user("Never use tabs in the new parser"), reply("Fine.")])) == []


def test_no_is_only_an_answer_after_a_question():
    assert corrections(reply("Shall I push?"), user("No, that is all for the cart")) == []
    assert corrections(reply("Shall I push?"), user("No, never push without a review"))


def test_words_said_in_refusing_a_call_are_a_correction_unless_they_end_the_work():
    (found,) = corrections(
        refuse("npm install", "can we use our own wrapper script?"), ok("./tools/wrapper.sh install")
    )
    assert "Refusing `npm install`" in drafts.draft(found).lesson.body
    assert corrections(refuse("git push"), user("the staging branch first"))
    assert corrections(refuse("git push", "I'll do it myself")) == []
    assert corrections(refuse("git push"), user("continue")) == []


def test_a_subagents_prompt_is_not_a_person():
    assert corrections(reply("Done."), user("Never edit files; only report").replace(agent="helper")) == []


@pytest.mark.parametrize("said", ["Don't use pip. Use uv.", "Don't use unwrap() in library code. Return a Result."])
def test_a_prohibition_keeps_what_to_do_instead(said):
    (correction,) = drafts.find_corrections([user("Do it"), edit("a.py"), reply("Done"), user(said)])
    assert drafts.draft(correction).lesson.compact_hint == said
