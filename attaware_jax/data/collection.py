"""Several texts that get one summary."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

from attaware_jax.data.documents import document_at
from attaware_jax.errors import AttawareError
from attaware_jax.text.joined import Joined
from attaware_jax.validation import MOST_DOCUMENTS, is_many, listed, shown


class Collection(Joined):
    """Several texts or paths, oldest first, that get one summary. A plain list gets one each.

    It may stand wherever a text does. As a string, it is the texts with blank lines between them.

    Attributes:
        texts: As they were given, or as they were read from their files.
        names: What citations call them. By default a path's name, or a text's number from 1.

    Example:
        >>> summary = summarizer.summarize(aa.Collection(texts))
        >>> source = summary.sentences[0].sources[0]
        >>> texts[source.part][source.start : source.end] == source.text
        True
    """

    def __new__(cls, texts: Iterable[str | Path], names: Iterable[Any] | None = None) -> Self:
        given = listed("texts", texts, MOST_DOCUMENTS) if is_many(texts) else []
        if not given:
            raise AttawareError("A Collection takes a list of at least one text. Give that.")
        for number, each in enumerate(given):
            if not isinstance(each, str | PathLike):
                raise AttawareError(
                    f"Item {number} of the Collection is {shown(each)}. Give a text or a Path."
                )
        usual = [n if isinstance(t, str) else Path(t).name for n, t in enumerate(given, start=1)]
        names = usual if names is None else listed("names", names, MOST_DOCUMENTS)
        if len(names) != len(given):
            raise AttawareError(f"There are {len(given)} texts. Give a name for each, or none.")
        read = [each if isinstance(each, str) else document_at(each) for each in given]
        return super().__new__(cls, read, names)
