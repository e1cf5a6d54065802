"""Count the made-up secrets caught, in forms that the rules never saw: python tests/bench/secrets_caught.py

Each form is filled in ten times. A secret counts as caught if no six of its random characters in a row are left.
"""

import random
import re
import string
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from expcap.text.redact import redact

FORMS = Path(__file__).with_name("sets") / "secret-forms.txt"
DRAWS = 10
LEFT_IN_A_ROW = 6
LETTERS_AND_DIGITS = string.ascii_letters + string.digits
ALPHABETS = {
    "A": LETTERS_AND_DIGITS,
    "U": string.ascii_uppercase + string.digits,
    "H": "0123456789abcdef",
    "B": LETTERS_AND_DIGITS + "+/",
    "D": string.digits,
}
WORDS = ("maple", "Falcon", "winter", "Harbor", "quartz", "otter", "Nimbus", "velvet")


def made_up(draw, kind, length):
    if kind == "P":
        return f"{draw.choice(WORDS)}{draw.choice(WORDS)}{draw.randrange(10, 9999)}{draw.choice(['', '', '!'])}"
    if kind == "S":
        return "".join(draw.choices(LETTERS_AND_DIGITS + "!#%*+-=?@^_~", k=18))
    return "".join(draw.choices(ALPHABETS[kind], k=int(length)))


def is_caught(form, draw):
    before, secret, after = re.split("[«»]", form.replace("⏎", "\n"))
    values = []

    def fill(slot):
        values.append(made_up(draw, slot[1], slot[2]))
        return values[-1]

    slots = re.compile(r"\{([AUHBDPS])(\d*)\}")
    secret = slots.sub(fill, secret)
    runs = [value[at : at + LEFT_IN_A_ROW] for value in values for at in range(len(value) - LEFT_IN_A_ROW + 1)]
    redacted = redact(slots.sub(fill, before) + secret + slots.sub(fill, after))
    return not any(run in redacted for run in runs)


def main():
    forms = [line for line in FORMS.read_text("utf-8").splitlines() if not line.startswith("#")]
    draw = random.Random(0)
    caught = sum(is_caught(form, draw) for form in forms for _ in range(DRAWS))
    total = len(forms) * DRAWS
    print(f"{caught:,} of {total:,} secrets caught ({caught / total:.1%}), in {len(forms)} forms")


if __name__ == "__main__":
    main()
