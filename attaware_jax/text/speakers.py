"""Who says what in a transcript, whose lines open with a name and a colon."""

import re

_SPEAKER = re.compile(r"[ \t]*([^\W\d_][\w.'’ -]{0,30}): ")


def is_misattributed(sentence: str, document: str, position: int) -> bool:
    """Whether the sentence names one speaker, and the line at `position` is another's."""
    named = _SPEAKER.match(sentence)
    speaking = _SPEAKER.match(document, document.rfind("\n", 0, position) + 1)
    if not (named and speaking) or named[1].casefold() == speaking[1].casefold():
        return False
    return re.search(rf"^[ \t]*{re.escape(named[1])}: ", document, re.MULTILINE) is not None
