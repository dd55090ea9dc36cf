"""Sentences as a reader checks them: each with its numbered sources, and the reason for a doubt."""

import re
from collections.abc import Callable, Iterable, Sequence
from html import escape

from attaware_jax.checking.sentence import Sentence, Source
from attaware_jax.text.words import WORD


class CitedText:
    """`name` is unique to a view, as one page may hold many."""

    def __init__(self, sentences: Sequence[Sentence], name: str) -> None:
        self._sentences, self._name = sentences, name
        self.sources = list({_key(s): s for each in sentences for s in each.sources}.values())
        self._numbers = {_key(each): number for number, each in enumerate(self.sources, start=1)}

    def html(self, text: str, unsupported: Iterable[str]) -> str:
        """`text` is the summary, which is shown plain if it has no sentences."""
        mark = marking(unsupported)
        sentences = " ".join(self._linked(each, mark(each.text)) for each in self._sentences)
        sources = "".join(
            f'<li id="{self._name}-{number}">{escape(each.text)}{_name(each)}</li>'
            for number, each in enumerate(self.sources, start=1)
        )
        return (
            f'<p class="text lead" dir="auto">{sentences or mark(text)}</p>'
            + "".join(self._doubt(each) for each in self._sentences if each.is_weak)
            + (sources and f'<h2>Sources in the document</h2><ol dir="auto">{sources}</ol>')
        )

    def _linked(self, sentence: Sentence, words: str) -> str:
        score = "" if sentence.support is None else f"{sentence.measure} {sentence.support:.0%}"
        return (
            f'<span class="sentence{" weak" * sentence.is_weak}" title="{escape(score)}">{words}'
            f"</span><sup>{','.join(map(self._link, sentence.sources))}</sup>"
        )

    def _doubt(self, sentence: Sentence) -> str:
        later = sentence.overturned_by
        return (
            f'<p class="warning"><strong>Check this:</strong> “{escape(sentence.text)}” '
            f"{escape(sentence.reason)}{f' See source {self._link(later)}.' if later else ''}</p>"
        )

    def _link(self, source: Source) -> str:
        number = self._numbers[_key(source)]
        return f'<a href="#{self._name}-{number}">{number}</a>'


def marking(unsupported: Iterable[str]) -> Callable[[str], str]:
    """Escapes a text, and marks those names and figures in it."""
    marked = sorted(unsupported, key=len, reverse=True)
    phrases = [re.escape(each) for each in marked if not WORD.fullmatch(each)]
    pieces = re.compile(f"({'|'.join([*phrases, WORD.pattern])})")
    return lambda text: "".join(
        f"<mark>{escape(each)}</mark>" if each in marked else escape(each)
        for each in pieces.split(text)
    )


def warnings_html(warnings: Iterable[str]) -> str:
    """Weak sentences have theirs already."""
    others = (each for each in dict.fromkeys(warnings) if not each.startswith("Sentence "))
    return "".join(f'<p class="warning">{escape(each)}</p>' for each in others)


def _key(source: Source) -> tuple[int, int, int]:
    return source.part, source.start, source.end


def _name(source: Source) -> str:
    name = f"text {source.name}" if isinstance(source.name, int) else source.name
    return "" if name is None else f' <span class="note">({escape(str(name))})</span>'
