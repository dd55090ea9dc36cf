"""Made-up documents, short enough for a model that reads one byte a token."""

import random

_WHO = ["The council", "A baker", "Two divers", "The school", "Our neighbour", "A night nurse"]
_WHAT = ["found a bell", "lost the keys", "painted a bus", "sold the mill", "won a prize"]
_WHEN = ["on Monday", "at dawn", "after the storm", "in June", "by accident", "at last"]


def pairs(count, seed=0):
    """Distinct documents of 65 to 126 characters, each with its first words as the summary."""
    choose, made = random.Random(seed).choice, {}
    while len(made) < count:
        events = [(choose(_WHO), choose(_WHAT), choose(_WHEN)) for _ in range(choose([2, 3]))]
        document = " ".join(" ".join(event) + "." for event in events)
        if 65 <= len(document) <= 126:
            made[document] = " ".join(events[0][:2]) + "."
    return list(made.items())


PAIRS = pairs(12)
DOCUMENTS = [document for document, _ in PAIRS]
REFERENCES = [reference for _, reference in PAIRS]
