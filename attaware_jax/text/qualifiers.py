"""Small words that change what a sentence claims, and that a judge of meaning passes over."""

import re

from attaware_jax.text.words import content_stems, stem

_MODAL = re.compile(
    r"\b(?:(must|shall|(?:has|have|is required|are required) to)|may|can|(?:is|are) allowed to)"
    r"(?: (?:also|then|be))* (?!not\b|only\b)(\w+)",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"\b(\w+) (?=((?:not|never|no longer) )?(\w+))")
_ALLEGES = re.compile(
    r"\b(alleg\w+|accus(ed|es|ations?)|claim(ed|s|ing) (that|to|he|she|they|it|the)|reportedly"
    r"|(prosecut\w+|plaintiffs?|lawsuit|indictment) (\w+ )?(said|says?|told|argued?|claim\w*)"
    r"|rumou?r\w*|(suspected|cleared|acquitted) of|charged with)\b",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"(They|He|She|It) (also )?(said|added|claimed|argued)\b")
_ATTRIBUTES = re.compile(
    r"\b(said|says?|told|tells|heard|according|claim\w*|believ\w+|thought|suspect\w*|charge\w*"
    r"|report\w*|den(y|ies|ied)|accus\w+|argu\w+|prosecut\w+|su(es?|ed|ing))\b",
    re.IGNORECASE,
)
_CONDITION = re.compile(
    r"\b(?<!even )(?<!as )(if|unless|provided that|on condition)\b(?! (only|any|not)\b)"
    r" \w+ [^,;]*?(?=[,;]|$| \w+ (will|shall|must)\b)",
    re.IGNORECASE,
)
_WONDERS = re.compile(r"\b(ask|see|know|wonder|sure|clear|check)\w*\b[^,.]{,20}$")
_HEDGES = re.compile(
    r"\b(if|unless|provided|condition\w*|when\w*|where|once|until|after|whether"
    r"|should|would|could|might|threat\w+|fac(es?|ing)|risk\w*|ask\w*)\b",
    re.IGNORECASE,
)
_ALLEGED = 0.6  # Of a sentence's words, the share that stands after the allegation's verb.


def changes_a_duty(sentence: str, passage: str) -> bool:
    """Whether a verb has "may" where the passage has only "must", or the other way round."""
    own, known = (
        {(stem(verb), bool(duty)) for duty, verb in _MODAL.findall(text)}
        for text in (sentence, passage)
    )
    return any((verb, not is_duty) in known for verb, is_duty in own - known)


def changes_a_negation(sentence: str, source: str) -> bool:
    """Whether two words stand side by side in one, and in the other only with "not" between."""
    own, known = (
        {(a, b, bool(between)) for a, between, b in _NEGATED.findall(text.lower())}
        for text in (sentence, source)
    )
    return any((a, b, not is_negated) in known for a, b, is_negated in own - known)


def drops_a_condition(sentence: str, source: str) -> bool:
    """Whether it says outright, in much the same words, what its source says after an "if"."""
    found = _CONDITION.search(source)
    if not found or _HEDGES.search(sentence) or _WONDERS.search(source[: found.start()]):
        return False
    own, main = (set(content_stems(each)) for each in (sentence, source.replace(found[0], "")))
    is_main = len(own & main) >= max(0.75 * len(own), 0.5 * len(main))
    return is_main and (own - main).isdisjoint(content_stems(found[0]))


def drops_an_allegation(sentence: str, source: str, before: str) -> bool:
    """Whether it states as a fact what its source, after the sentence `before`, only alleges."""
    found = _ALLEGES.search(source) or (_ALLEGES.search(before) and _GOES_ON.match(source))
    if not found or _ALLEGES.search(sentence) or _ATTRIBUTES.search(sentence):
        return False
    words, alleged = content_stems(sentence), set(content_stems(source[found.end() :]))
    return sum(map(alleged.__contains__, words)) > _ALLEGED * len(words)
