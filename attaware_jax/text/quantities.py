"""Numbers with their sign, currency, scale and unit."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeVar

Value = TypeVar("Value")

_SPELT = {
    word: value
    for words, values in (
        ("zero one two three four five six seven eight nine ten eleven twelve", range(13)),
        ("thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(13, 20)),
        ("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10)),
    )
    for word, value in zip(words.split(), values, strict=True)
}
_SCALES = {"hundred": 1e2, "k|thousand": 1e3, "mn?|million": 1e6, "bn?|billion": 1e9}
_SCALES["tn|trillion"] = 1e12
# What each measures, and its size there. A pound may be money or weight.
_UNITS = {
    r"\$|usd|dollars?": ("dollar", 1),
    "€|eur|euros?": ("euro", 1),
    "£|gbp|pounds?|lbs?": ("pound", 1),
    "¥|yen|yuan": ("yen", 1),
    "₹|rupees?": ("rupee", 1),
    "percentage points?|%|per ?cent|pc": ("share", 1),
    "seconds?|secs?": ("time", 1),
    "minutes?|mins?": ("time", 60),
    "hours?|hrs?": ("time", 3600),
    "days?": ("time", 86_400),
    "weeks?": ("time", 604_800),
    "months?": ("time", 2_628_000),
    "years?": ("time", 31_536_000),
    "mcg|µg|micrograms?": ("mass", 1e-6),
    "mg|milligrams?": ("mass", 1e-3),
    "g|grams?": ("mass", 1),
    "kg|kilo(?:gram)?s?": ("mass", 1e3),
    "tonnes?|tons?": ("mass", 1e6),
    "ml|millilit(?:re|er)s?": ("volume", 1e-3),
    "lit(?:re|er)s?": ("volume", 1),
    "mm|millimet(?:re|er)s?": ("length", 1e-3),
    "cm|centimet(?:re|er)s?": ("length", 1e-2),
    "met(?:re|er)s?": ("length", 1),
    "km|kilomet(?:re|er)s?": ("length", 1e3),
    "ft|feet|foot": ("length", 0.3048),
    "miles?|mph": ("length", 1609.344),
    "kb|kilobytes?": ("data", 1e3),
    "mb|megabytes?": ("data", 1e6),
    "gb|gigabytes?": ("data", 1e9),
    "tb|terabytes?": ("data", 1e12),
    "° ?c|degrees c(?:elsius)?": ("celsius", 1),
    "° ?f|degrees f(?:ahrenheit)?": ("fahrenheit", 1),
}
_DIGITS, _WORDS = r"\d+(?:[.,]\d+)*", "|".join(_SPELT)
_QUANTITY = re.compile(
    r"(?=[-−$€£¥₹\d]|\b[efgmnostuz])"  # Only for speed: what any of the parts below opens with.
    r"(?P<minus>(?<![^\s(])[-−]|\bminus )?(?P<before>[$€£¥₹] ?|\b(?:usd|eur|gbp) ?)?"
    r"(?P<inner>(?<=[$€£])[-−])?"
    rf"(?P<number>{_DIGITS}|\b(?:{_WORDS})(?:-(?:{_WORDS}))?\b)"
    # The first of "4 to 5 million" takes the second's scale and unit.
    rf"(?=(?P<range>(?:[-–]| (?:to|and|or) )[$€£¥₹]?{_DIGITS})?"
    rf"(?P<tail>(?:[ -]?(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"(?:[ -]?(?P<unit>{'|'.join(_UNITS)})(?![^\W\d]))?))",
    re.IGNORECASE,
)
_ROUGHLY = re.compile(
    r"\b((?P<over>more than|over|at least)|(?P<under>nearly|almost)|about|around|roughly) $", re.I
)
_DIGIT = re.compile(r"\d")
_ROUGH = 0.2
# "It fell 6 %" is a change of −6 %, but "it fell to 6" is no negative number.
_FALL = re.compile(
    r"\b(fell|fall|down|los[st]|drop|declin|decreas|shr[ai]nk|negative|below)\w*\b(?! to\b)", re.I
)


class Quantity(NamedTuple):
    text: str
    digits: str
    values: tuple[float, ...]  # "5m" is five million, or five metres.
    leeway: tuple[float, float]  # How far below and above it the truth may lie.
    is_negative: bool
    unit: tuple[str, float] | None


def misstated(sentence: str, source: str) -> Iterator[str]:
    """Its figures that the source lacks. One whose digits it has comes with its sign and unit."""
    for own in _quantities(sentence) if _DIGIT.search(sentence) else ():
        if own.digits[0].isdigit():
            known, may_fall = _known(source), bool(_FALL.search(sentence))
            if not any(_bears_out(each, own, may_fall) for each in known):
                is_changed = any(own.digits == each.digits for each in known)
                yield own.text if is_changed else own.digits


def _bears_out(known: Quantity, own: Quantity, may_fall: bool) -> bool:
    if own.is_negative != known.is_negative and not (may_fall or not own.values):
        return False
    if not (own.values and known.values):
        return own.digits == known.digits
    ratio, (below, above) = 1.0, own.leeway
    if own.unit and known.unit:
        if own.unit[0] != known.unit[0]:
            return False
        ratio = known.unit[1] / own.unit[1]
    return any(
        math.isclose(value, other * ratio) or -below <= other * ratio - value <= above
        for value in own.values
        for other in known.values
    )


@lru_cache(maxsize=1)  # All of a document's hypotheses are checked in turn.
def _known(source: str) -> set[Quantity]:
    # Tokenised text has "3, 800".
    texts = {source, re.sub(r"(?<=\d[.,]) (?=\d)", "", source)}
    found = {each for text in texts for each in _quantities(text)}
    # "3.5" bears out nothing about 3, but "1,2" may be a list.
    listed = (each for each in found if not each.values and "," in each.digits)
    return found.union(*(_quantities(each.digits.replace(",", " ")) for each in listed))


def _quantities(text: str) -> Iterator[Quantity]:
    for match in _QUANTITY.finditer(text):
        digits, scale = match["number"], _looked_up(_SCALES, match["scale"]) or 1
        unit = _looked_up(_UNITS, (match["before"] or match["unit"] or "").strip())
        if re.fullmatch(r"\d+(,\d{2,3})*(\.\d+)?", digits):
            values = [float(digits.replace(",", ""))]
        else:  # Spelt, or else a date or a version.
            words = digits.lower().split("-")
            values = [sum(map(_SPELT.__getitem__, words))] if _SPELT.keys() >= {*words} else []
        is_open = match["range"] or (not unit and (match["scale"] or "").lower() in ("m", "k", "b"))
        # With a scale, it may be rounded to its last digit.
        rounding = 0 if scale == 1 or is_open else scale / 10 ** len(digits.partition(".")[2]) / 2
        rough = _ROUGHLY.search(text, max(match.start() - 20, 0), match.start())
        slack = max(_ROUGH * scale * sum(values) if rough else 0, rounding)
        yield Quantity(
            match[0] + ("" if match["range"] else match["tail"]),
            digits,
            (*(each * scale for each in values), *(values if is_open else ())),
            (0 if rough and rough["over"] else slack, 0 if rough and rough["under"] else slack),
            bool(match["minus"] or match["inner"]),
            None if match["range"] and not match["before"] else unit,
        )


def _looked_up(table: dict[str, Value], word: str | None) -> Value | None:
    return table.get(_key_for(tuple(table), word)) if word else None


@lru_cache(maxsize=1024)
def _key_for(patterns: tuple[str, ...], word: str) -> str:
    return next((each for each in patterns if re.fullmatch(each, word, re.IGNORECASE)), "")
