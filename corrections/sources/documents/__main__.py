"""The child process of `read_with_limits` takes a document on standard input and prints JSON."""

import json
import resource
import sys
from contextlib import suppress

from corrections.sources.documents import Unreadable, read_document

if __name__ == "__main__":
    format, seconds, memory = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    # The cap on processor time ends a child whose parent has died. A core file would hold the document.
    for limit, value in (resource.RLIMIT_AS, memory), (resource.RLIMIT_CPU, seconds + 1), (resource.RLIMIT_CORE, 0):
        with suppress(ValueError):  # A lower cap is already in force, or the system has no such cap.
            resource.setrlimit(limit, (value, value))
    try:
        print(json.dumps({"blocks": [vars(block) for block in read_document(sys.stdin.buffer.read(), format)]}))
    except Unreadable as refusal:
        print(json.dumps({"refusal": str(refusal)}))
