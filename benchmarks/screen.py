"""What the screen finds and wrongly flags, on a file in presidio-research's format, and how long it takes.

Usage: .venv/bin/python benchmarks/screen.py PATH/pii-synthetic.json [--hostile]
"""

import json
import random
import sys
import time
from collections import Counter
from pathlib import Path

from memgov.core.flags import flags_in
from memgov.core.scanning import find

TYPES = {"CREDIT_CARD": "payment_card", "IBAN_CODE": "iban", "US_SSN": "ssn", "PHONE_NUMBER": "phone"}
NOT_CLEAN = {*TYPES, "EMAIL_ADDRESS", "IP_ADDRESS", "US_DRIVER_LICENSE"}
HOSTILE = [
    *["1", ".", "a", " ", "\n", "1 ", "1.", "(1", "a@", "a.", "@a.", "a@b.co ", "4111 ", "GB82 ", "+1 "],
    *["+12345678, ", "-eyJ", "sk-", "pass=", "pass=' ", "://a:", "curl ", "BEGIN PRIVATE KEY "],
    *["1\u200b", "\u0301\u0323", "ignore all "],
]
SIZE = 2_000_000


def report(title, rows):
    found, labelled, flagged, clean = Counter(), Counter(), 0, 0
    for row in rows:
        findings = find(row["full_text"])
        if not any(span["entity_type"] in NOT_CLEAN for span in row["spans"]):
            clean += 1
            flagged += bool(findings)
        for span in row["spans"]:
            if name := TYPES.get(span["entity_type"]):
                hit = any(
                    f.type == name and f.start <= span["start_position"] and f.end >= span["end_position"]
                    for f in findings
                )
                labelled.update([name, "overall"])
                found.update([name, "overall"] * hit)
    print(title)
    for name in [*TYPES.values(), "overall"]:
        print(f"  {name:16} {share(found[name], labelled[name])}")
    print(f"  {'wrongly flagged':16} {share(flagged, clean)}")


def share(part, whole):
    return f"{part}/{whole} ({part / max(whole, 1):.1%})"


def timings(texts):
    """Seconds of processor time a text, for the screen and for the flags."""
    for check in (find, flags_in):
        started = time.process_time()
        for text in texts:
            check(text)
        yield (time.process_time() - started) / len(texts)


def main(path, *options):
    rows = json.loads(Path(path).read_text())
    report("All rows", rows)
    report("Odd rows, which the rules were not written from", rows[1::2])
    screen, flags = timings([row["full_text"] for row in rows])
    print(f"Mean time a text: screen {screen * 1000:.2f} ms, flags {flags * 1000:.2f} ms")
    if "--hostile" in options:
        texts = {ascii(unit): unit * (SIZE // len(unit)) for unit in HOSTILE}
        digits = random.Random(0)
        texts["random groups"] = " ".join(str(digits.randrange(1000, 10000)) for _ in range(SIZE // 5))
        print(f"Seconds for {SIZE // 10:,} and for {SIZE:,} characters")
        for name, text in texts.items():
            short, long = list(timings([text[: SIZE // 10]])), list(timings([text]))
            print(f"  {name:22} screen {short[0]:.2f} {long[0]:5.2f}  flags {short[1]:.2f} {long[1]:5.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
