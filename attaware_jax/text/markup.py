"""Documents that are not the prose that their owner meant to give."""

import re

_HEAD = 20_000
_TAG = re.compile(r"</[A-Za-z][\w:.-]*>|<(br|hr|img|meta|link)\b[^<>]{0,500}>")
_FEWEST_TAGS = 4
_SUFFIXES = "txt|text|md|rst|story|csv|tsv|jsonl?|parquet|pdf|docx?|odt|rtf|html?|xml|eml|gz"
_KINDS = {
    r"<(!doctype|html|\?xml)\b": "markup",
    r"(?:(?:[\w-]+:|[ \t]|From ).*\n)*(mime-version|content-type|received|message-id):": "mail",
    rf"(https?://\S+|[^\n]{{0,255}}\w\.({_SUFFIXES}))\s*\Z": "name",
}
_WARNINGS = {
    "markup": "The document is HTML or XML, and the model reads its tags, styles and scripts as "
    "words. Give it as a file that ends in .html, or pass --format html.",
    "mail": "The document is a raw e-mail, and the model reads its headers and encoded parts as "
    "words. Give it as a file that ends in .eml, or pass --format eml.",
    "name": "The document is only the name of a file or a page, and that is what was summarised. "
    "Give its text, or a file as Path(name).",
}


def misread(document: str) -> str | None:
    """A warning with the cause and the cure, if one is due."""
    head = document[:_HEAD].strip()
    kinds = (kind for pattern, kind in _KINDS.items() if re.match(pattern, head, re.IGNORECASE))
    kind = next(kinds, None)
    is_wrapped = head.startswith("<") and head.endswith(">")
    if len(_TAG.findall(head)) >= (1 if is_wrapped else _FEWEST_TAGS):
        kind = kind or "markup"
    is_sentence = kind == "name" and len(head.split()) > 4
    return None if kind is None or is_sentence else _WARNINGS[kind]
