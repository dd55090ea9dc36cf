import pytest

from attaware_jax import AttawareWarning, Summarizer
from tests import warned

TEXT = "A baker sold the mill at dawn. Two divers found a bell. The school won a prize in June."
pytestmark = [warned.of_the_cap, warned.of("were cut"), warned.of("weak support")]


def read(summary):
    spans = summary.source_spans[1:-1]
    return summary.document[spans.min() : spans.max()]


def test_the_model_reads_only_the_passage_and_cites_it_in_place(summarizer):
    summary = summarizer.summarize(TEXT, about="Who won a prize?", method="beam")
    passage = "The school won a prize in June."
    assert read(summary) == passage
    assert summary.tokens == summarizer.summarize(passage, method="beam").tokens
    [cited] = summarizer.cite(TEXT, summary)[0].sources
    assert (cited.start, cited.text) == (TEXT.index(passage), passage)


@warned.of("no sentence ended sooner")
def test_a_brief_passage_is_not_shortened_unless_a_length_says_so(loaded):
    terse = Summarizer(*loaded, lambda model, source: 0.25 * source.mask)
    whole, asked = terse.summarize([TEXT] * 2, about="prize", length=[None, 9])
    assert whole.text == "The school won a prize in June."
    assert asked.budget.sum() == pytest.approx(9)


@pytest.mark.parametrize("windows", [False, True])
def test_a_passage_beyond_the_window_is_found(summarizer, windows):
    summary = summarizer.summarize(f"{TEXT} " * 9 + "Fog fell.", about="fog", windows=windows)
    assert (read(summary), summary.tokens_cut) == ("Fog fell.", 0)


@pytest.mark.parametrize("options", [{}, {"method": "beam"}, {"length": 20, "cite": True}])
def test_with_nothing_on_the_topic_nothing_is_written(summarizer, options):
    with pytest.warns(AttawareWarning, match="Nothing in the document"):
        none, some = summarizer.summarize(
            [TEXT] * 2, about=["old volcanoes and lava", "divers"], **options
        )
    assert (none.text, none.sentences) == ("", ())
    assert some.text


def test_a_focus_is_read_beside_the_passages(summarizer):
    summary = summarizer.summarize(TEXT, about="school", focus="baker")
    assert [TEXT[start:end][:8] for start, end in summary.read] == ["A baker ", "The scho"]


@pytest.mark.parametrize(
    ("options", "focus"),
    [
        ({}, ["A baker sold the mill at dawn.", "The school won a prize in June."]),
        ({"avoid": "baker", "avoid_strength": 0.5}, ["The school won a prize in June."]),
        ({"focus": "divers"}, ["Two divers found a bell."]),
        ({"method": "beam"}, []),
    ],
)
@warned.of_nonsense
def test_each_topics_sentence_is_the_focus_of_a_longer_passage(summarizer, options, focus):
    seen = []

    def ranker(hypotheses, context):
        seen.extend(context.focus)
        return [0] * len(hypotheses)

    summarizer.summarize(TEXT, about="prizes and mills", ranker=ranker, **options)
    assert sorted(set(seen)) == focus
