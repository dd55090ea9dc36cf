import pickle

import numpy as np
import pytest

import attaware_jax as aa
from tests import texts, warned
from tests.random_bart import BOS, EOS

LONG = " ".join(document for document, _ in texts.pairs(5)) + " A zebra ran."
STORIES = ["A baker sold the mill at dawn.", "Two divers found a bell. The school won a prize."]
pytestmark = [warned.of_the_cap, warned.of("weak support")]


def read(summary):
    return " ".join(summary.document[start:end] for start, end in summary.read)


def test_it_is_summarised_as_its_selection_would_be(summarizer):
    text = f"The mill is old. {'Rain fell. Snow lay. ' * 20}The old mill was sold."
    summary = summarizer.summarize(text, length=20)
    assert (summary.tokens_cut, summary.settings["selector"]) == (0, aa.selection.Salient())
    assert read(summary) == "The mill is old. Rain fell. Snow lay. The old mill was sold."
    assert summary.tokens == summarizer.summarize(read(summary), length=20).tokens
    assert "Grey text was not read" in summarizer.explain(summary, baseline=False).html


@pytest.mark.parametrize("options", [{"windows": False}, {"method": "beam"}, {"preset": "paper"}])
def test_the_first_window(summarizer, options):
    with pytest.warns(aa.AttawareWarning, match="were cut"):
        assert read(summarizer.summarize(LONG, **options)) == LONG[:126].rstrip()


def test_a_longer_document_gets_a_longer_budget(loaded):
    fixed = aa.Summarizer(
        *loaded, lambda _, source: 20 * source.mask / source.mask.sum(-1)[:, None]
    )
    short, long, longest = fixed.summarize([STORIES[0], LONG, LONG * 40])
    assert short.budget.sum() == pytest.approx(20)
    assert 25 < long.budget.sum() < longest.budget.sum() == pytest.approx(40)


@warned.of("weak support")
def test_a_focus_is_read_and_what_is_avoided_is_not(summarizer):
    plain = summarizer.summarize(LONG)
    unread = next(each for each in LONG.split(". ")[1:] if each not in read(plain))
    assert unread in read(summarizer.summarize(LONG, focus=unread))
    avoiding = summarizer.summarize(LONG, avoid=(0, 60), cite=True, length=20)
    assert avoiding.read[0].start >= 60


def test_an_encoding_and_a_budget_go_with_the_plain_selection(summarizer, monkeypatch):
    plain, encoded = summarizer.summarize(LONG), summarizer.encode(LONG)
    monkeypatch.setattr(type(summarizer.model), "encoder_states", None)
    assert summarizer.summarize(encoded).tokens == plain.tokens
    assert summarizer.summarize(encoded, budget=plain.budget, avoid=(0, 9)).read == plain.read


def test_a_long_length_is_written_in_parts_that_read_different_sentences(terse):
    summary = terse.summarize(LONG, length=125)
    assert summary.length_reached == pytest.approx(125, abs=8)
    assert (summary.tokens_cut, summary.tokens.count(BOS), summary.tokens.count(EOS)) == (0, 1, 1)
    places = np.ravel([list(each) for each in summary.read])
    assert np.all(np.diff(places) > 0)
    attention = terse.trace(LONG, summary).attention
    np.testing.assert_allclose(attention.sum(axis=0), summary.spent, atol=1e-4)
    assert len(summary.spent) > 128 >= attention.nnz / attention.shape[0]
    assert 'class="word w1"' in terse.explain(summary).html


def test_a_selector_of_ones_own(summarizer):
    def last(document):
        return document.spans[-1:]

    assert read(summarizer.summarize(LONG, selector=last)) == "A zebra ran."
    with pytest.warns(aa.AttawareWarning, match="more than fit"):
        assert summarizer.summarize(LONG, selector=lambda each: each.spans).tokens_cut


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selector": lambda _: []}, "chose nothing"),
        ({"selector": lambda _: [(5, 9999)]}, "within the document"),
        ({"selector": lambda each: each.best([1])}, "a score for each"),
        ({"selector": lambda _: [], "about": "zebra"}, "selector too"),
    ],
)
def test_a_bad_selector(summarizer, options, message):
    with pytest.raises(aa.AttawareError, match=message):
        summarizer.summarize(LONG, **options)


def test_a_collection_gets_one_summary_whose_sources_name_their_texts(summarizer):
    collection = pickle.loads(pickle.dumps(aa.Collection(STORIES, ["mill", "<bell>"])))
    summary, alone = summarizer.summarize([collection, " ".join(STORIES[::-1])])
    assert summary.source_tokens.tolist() == alone.source_tokens.tolist()
    newest, oldest = (summary.budget / alone.budget)[[1, -3]]
    assert newest / oldest == pytest.approx(np.exp(2), rel=1e-3)
    assert [(each.part, *each) for each in summary.read] == [(1, 0, 48), (0, 0, 30)]
    sources = summarizer.cite(collection, summary, min_share=0)[0].sources
    assert {each.name for each in sources} == {"mill", "<bell>"}
    assert all(STORIES[each.part][each.start : each.end] == each.text for each in sources)
    assert "(&lt;bell&gt;)" in summarizer.explain(summary, baseline=False).html


@pytest.mark.parametrize("given", [([],), ("text",), ([None],), (["a"], ["x", "y"])])
def test_a_bad_collection(given):
    with pytest.raises(aa.AttawareError, match="Give"):
        aa.Collection(*given)
