"""Which column holds the document, the reference and the id."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import lru_cache
from typing import Any

from attaware_jax.errors import AttawareError

DOCUMENT_NAMES = (
    "document", "article", "text", "source", "body", "content", "dialogue", "input", "src",
    "story", "report", "abstract",
)  # fmt: skip
REFERENCE_NAMES = (
    "summary", "highlights", "reference", "target", "tldr", "tgt", "abstract", "output", "headline",
)  # fmt: skip
ID_NAMES = ("id", "doc_id", "document_id", "article_id", "paper_id", "uid")
# These often mean something else, such as a publisher, so they count only if no other
# column has a usual name or more text.
_WEAK_NAMES = ("source", "src", "input", "report", "abstract", "output", "headline")


@dataclass(frozen=True)
class Columns:
    """Column names as the user gave them, where None means "find it"; or as they were found."""

    document: str | None = None
    reference: str | None = None
    id: str | None = None

    def find(self, first_cells: Mapping[str, Sequence[Any]], needs_reference: bool) -> "Columns":
        names = list(first_cells)
        others = [name for name in names if not is_one_of(name, [self.reference, self.id])]
        if self.document is None and len(others) == 1 and not is_one_of(others[0], ID_NAMES):
            document = others[0]
        else:
            document = choose("document", self.document, DOCUMENT_NAMES, others, names)
            if self.document is None and is_one_of(document, _WEAK_NAMES):
                sizes = {
                    n: sum(len(c) for c in first_cells[n] if isinstance(c, str)) for n in others
                }
                free = [n for n in others if not is_one_of(n, REFERENCE_NAMES + ID_NAMES)]
                if longer := [name for name in free if sizes[name] > sizes[document]]:
                    raise _column_error("document", None, [document, *longer], names)
        others = [name for name in names if name != document]
        reference = None
        if needs_reference or self.reference:
            reference = choose("reference", self.reference, REFERENCE_NAMES, others, names)
        if self.id:
            return Columns(document, reference, choose("id", self.id, (), others, names))
        ids = (name for usual in ID_NAMES for name in others if is_one_of(name, [usual]))
        return Columns(document, reference, next(ids, None))

    def could_be_header(self, cells: Iterable[str]) -> bool:
        usual = [self.document] if self.document else DOCUMENT_NAMES
        return any(is_one_of(cell, usual) for cell in cells)

    def familiarity(self, names: list[str]) -> tuple[int, bool]:
        """Larger for a likelier header: its known names, and whether one is surely the document."""
        known = (*DOCUMENT_NAMES, *REFERENCE_NAMES, *ID_NAMES, *astuple(self))
        strong = [name for name in names if not is_one_of(name, _WEAK_NAMES)]
        return sum(is_one_of(name, known) for name in distinct(names)), self.could_be_header(strong)

    def refuse_repeated(self, names: list[str]) -> None:
        for name in distinct(names):
            is_repeated = sum(is_one_of(other, [name]) for other in names) > 1
            if is_repeated and self.could_be_header([name]):
                raise AttawareError(f"Two columns are called {name!r}. Rename one.")

    def not_found(self, names: list[str]) -> AttawareError:
        return _column_error("document", self.document, [], names)


def cell(cells: dict[str, Any], name: str | None) -> Any:
    """A row's value in a column, in whatever letter case this row spells it."""
    if name is None or name in cells:
        return cells.get(name)  # type: ignore[arg-type]
    return next((value for key, value in cells.items() if is_one_of(key, [name])), None)


def distinct(names: list[str]) -> list[str]:
    """The first spelling of each name."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(_plain(name), name)
    return list(spellings.values())


def choose(
    role: str, given: str | None, usual: tuple[str, ...], free: list[str], names: list[str]
) -> str:
    if given is not None:
        matches = [given] if given in names else [n for n in names if is_one_of(n, [given])]
    else:
        matches = [name for name in free if is_one_of(name, usual)]
        matches = [name for name in matches if not is_one_of(name, _WEAK_NAMES)] or matches
    if len(matches) != 1:
        raise _column_error(role, given, matches, names)
    return matches[0]


def _column_error(
    role: str, given: str | None, matches: list[str], names: list[str]
) -> AttawareError:
    if matches:
        problem = f"The {role} could be in {' or '.join(map(repr, matches))}"
    else:
        problem = f"No column {given!r}" if given else f"No column has a usual name for the {role}"
    listed = ", ".join(repr(str(name)[:40]) for name in names[:30])
    flag = "--column (column= in Python)" if role == "document" else f"--{role}-column"
    return AttawareError(f"{problem}. The columns are {listed}; name one with {flag}.")


def is_one_of(name: str, candidates: Iterable[str | None]) -> bool:
    return len(str(name)) < 200 and _plain(name) in _plain_names(tuple(candidates))


@lru_cache
def _plain_names(names: tuple[str | None, ...]) -> set[str]:
    return {_plain(name) for name in names if name}


def _plain(name: str) -> str:
    return "_".join(str(name).casefold().replace("-", " ").split())
