import json
import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from attaware_jax import AttawareError, AttawareWarning, Hypothesis, Predictor, Summarizer
from attaware_jax.summarize import assembly, pipeline
from attaware_jax.summarize.choosing import soundest_first
from attaware_jax.summarize.preparing import blank_request
from attaware_jax.text.sentences import split_sentences
from tests import warned

CASES = Path(__file__).parent / "cases"
TEXT = "A baker sold the mill at dawn. Two divers found a bell. The school won a prize in June."
WRAPPED = "  " + textwrap.fill(TEXT, 44).replace("\n", " \r\n") + "\n"
pytestmark = [warned.of_the_cap, warned.of("were cut")]


def case(name):
    text = (CASES / name).read_text(encoding="utf-8")
    return text if name[-1] != "l" else [json.loads(line)["text"] for line in text.splitlines()]


class TestSpacing:
    def test_wrapped_text_gives_the_same_summary_and_spans_in_itself(self, summarizer):
        plain, wrapped = summarizer.summarize([TEXT, WRAPPED])
        assert wrapped.tokens == plain.tokens
        read = "".join(WRAPPED[start:end] for start, end in wrapped.source_spans)
        assert "".join(read.split()) == "".join(TEXT.split())

    def test_in_windows_too(self, terse):
        plain, wrapped = terse.summarize([f"{TEXT} " * 3, WRAPPED * 3], windows=True)
        assert wrapped.tokens == plain.tokens
        assert wrapped.source_spans.max() == len((WRAPPED * 3).rstrip())

    def test_each_system_reads_an_encoded_document_its_own_way(self, summarizer, monkeypatch):
        systems = {"beam": {"method": "beam"}, "ours": {}, "paper": {"preset": "paper"}}
        alone = {name: summarizer.summarize(WRAPPED, **each) for name, each in systems.items()}
        encoded = summarizer.encode(WRAPPED)
        monkeypatch.setattr(type(summarizer.model), "encoder_states", None)
        found = summarizer.compare(encoded, systems)
        assert [each.tokens for each in found.values()] == [each.tokens for each in alone.values()]
        sizes = [len(each.source_tokens) - 2 for each in found.values()]
        assert sizes == [len(WRAPPED), len(TEXT), len(WRAPPED)]
        replayed = summarizer.trace(encoded, found["ours"]).attention.sum(axis=0)
        np.testing.assert_allclose(replayed, found["ours"].spent, atol=1e-4)

    @pytest.mark.parametrize("text", [WRAPPED, WRAPPED * 3], ids=["whole", "cut"])
    @pytest.mark.parametrize("safeguards", [(), None])
    def test_a_budget_finds_the_tokens_that_it_was_made_for(self, summarizer, text, safeguards):
        made = summarizer.summarize(text, safeguards=safeguards)
        budget = [5 if text[start:end] == "." else 0.01 for start, end in made.source_spans]
        for found in (
            summarizer.summarize(text, budget=budget),
            summarizer.summarize(summarizer.encode(text), budget=budget),
            summarizer.trace(text, "A bell.", budget=budget),
        ):
            assert found.source_tokens.tolist() == made.source_tokens.tolist()


def test_a_predicted_budget_never_outruns_its_source(loaded):
    generous = Summarizer(*loaded, lambda model, source: 3.0 * source.mask)
    assert generous.summarize("Fog fell.").budget.sum() <= 11.001
    assert generous.summarize("Fog fell.", safeguards=()).budget.sum() == 33


SKIPS, KEEPS = "Two divers found a bell.", "A baker sold the mill. Two divers found a bell."


@pytest.mark.parametrize(
    ("written", "options", "mended_by"),
    [
        ([SKIPS, KEEPS], {}, "budget"),
        ([SKIPS, SKIPS, KEEPS], {}, "opening"),
        ([SKIPS, SKIPS, KEEPS], {"ban": "baker"}, "budget"),
        ([SKIPS], {"safeguards": ()}, None),
        ([SKIPS], {"avoid": "Sam"}, None),
        ([KEEPS], {}, None),
    ],
)
def test_a_short_sources_skipped_lead(loaded, monkeypatch, written, options, mended_by):
    even, text = Summarizer(*loaded, lambda model, source: 0.2 * source.mask), f"Hi Sam. {TEXT}"
    texts, assemble = iter(written), pipeline.assemble
    monkeypatch.setattr(pipeline, "assemble", lambda *a: replace(assemble(*a), text=next(texts)))
    summary = even.summarize(text, **options)
    words = summary.budget[1:-1] * [each.isalnum() for each in text]
    assert (words[8:38].sum() / words.sum() == pytest.approx(0.5)) == (mended_by == "budget")
    is_opened = even.tokenizer.decode(summary.tokens).startswith("A baker sold the")
    assert (is_opened, summary.text) == (mended_by == "opening", written[-1])


def test_a_length_stops_short_of_what_the_source_cannot_fill(terse):
    with pytest.warns(AttawareWarning, match="is 11 and not 30, as the document bears no more"):
        terse.summarize("Fog fell.", length=30)


@pytest.mark.parametrize(
    ("options", "texts", "winner"),
    [
        ({}, ["Divers found it in Ohio.", "Divers found 9 in Ohio.", "Divers found a bell."], 2),
        ({}, ["Divers found 9 in Ohio.", "Divers found it in Ohio.", "Divers found a"], 1),
        ({}, ["Divers sang.", "Divers found a bell."], 0),
        ({"safeguards": ()}, ["Divers found it in Ohio.", "Divers found a bell."], 0),
        ({"method": "beam"}, ["Divers found it in Ohio.", "Divers found a bell."], 0),
        ({"method": "consensus"}, ["A baker.", "A baker sold the mill."], 1),
    ],
)
def test_which_hypothesis_wins(summarizer, options, texts, winner):
    parts = summarizer.model, summarizer.tokenizer, options, ((summarizer.predictor, 1),)
    request = blank_request(*parts)
    request = type(request)(**vars(request) | {"text": TEXT})
    found = [Hypothesis(t, 0, not t.endswith("."), tuple(t.encode()), np.zeros(1)) for t in texts]
    first, *others = soundest_first(request, found, np.full(20, 1.0))
    assert [first, *others] == [found.pop(winner), *found]


@pytest.mark.parametrize(
    ("second", "third", "winner"),
    [
        ("Divers dived.", None, "Divers dived."),
        ("In Utah, 9 dived.", "Divers sang.", "Divers sang."),
        ("In Utah, 9 dived.", "In Kent, 8 dived.", "In Ohio."),
    ],
)
@warned.of("Not in the source")
def test_invented_names_are_banned_in_further_tries(summarizer, monkeypatch, second, third, winner):
    def decoded(request, found):
        text = {(): "In Ohio.", ("ohio",): second, ("9", "ohio", "utah"): third}[request.banned]
        return [Hypothesis(text, 0, False, (0, 2), np.zeros(len(request.source.tokens)))]

    monkeypatch.setattr(assembly, "_decoded", decoded)
    found = summarizer.compare([TEXT], {"beam": {"method": "beam"}, "ours": {}})
    assert [each.text for [each] in found.values()] == ["In Ohio.", winner]


@pytest.mark.parametrize(("safeguards", "beta"), [(None, 100), ((), 250)])
def test_xsums_beta_is_that_of_its_release(loaded, safeguards, beta):
    styles = ((Predictor.load("xsum"), 1),)
    assert blank_request(*loaded, {"safeguards": safeguards}, styles).config.beta == beta


def test_an_unsupported_name_always_gets_a_warning(summarizer):
    with pytest.warns(AttawareWarning, match="Not in the source: Ohio"):
        summarizer.summarize(TEXT, method="beam", start_with="In Ohio, a")


@pytest.mark.parametrize("text", ["-----", "* * *\n===", "🙂"])
def test_a_text_with_no_words_is_refused(summarizer, text):
    with pytest.raises(AttawareError, match=r"Document 1.*no letter or digit"):
        summarizer.summarize([TEXT, text])


def test_another_script_gets_a_warning_and_foreign_names_do_not(summarizer):
    names, _, chinese = case("unknown-characters.jsonl")
    with pytest.warns(AttawareWarning, match="not in the model's script"):
        summarizer.summarize(chinese[:30])
    assert not any("script" in each for each in summarizer.summarize(names[:90]).warnings)


@pytest.fixture(scope="module")
def real():
    return Summarizer.from_pretrained("facebook/bart-large-cnn", precision="float32")


@pytest.mark.real_weights
@warned.of("")
class TestRealWeights:
    def test_a_short_source_gains_no_fact(self, real):
        for summary in real.summarize(case("short.jsonl")):
            own = set(summary.text.lower().replace(".", "").split())
            assert own <= set(summary.document.lower().replace(".", "").split())

    def test_the_lead_is_kept(self, real):
        library = (
            "The library trustees agreed on Friday to close the Mill Lane branch. It opened in "
            "1962 and lends 400 books a week. Staff will move to the central library. "
            "A petition has 900 signatures."
        )
        harbour, library = real.summarize([case("lead-lost.txt"), library])
        assert ("dredge" in harbour.text, "close" in library.text) == (True, True)

    def test_repeated_codes_are_spelt_right(self, real):
        summary = real.summarize(case("repeated-names.jsonl")[0], length=70)
        assert summary.text.count("KX-2041") >= 2
        assert summary.text.lower().count("kx") == summary.text.count("KX-2041")
        assert len(set(sentences := split_sentences(summary.text))) == len(sentences)

    def test_lengths_in_words_and_sentences(self, real):
        systems = {"words": {"length": 100, "length_unit": "words"}}
        systems["sentences"] = {"length": 2, "length_unit": "sentences"}
        words, sentences = real.compare(case("terms.txt"), systems).values()
        assert (words.unsupported, sentences.length_reached) == ((), 2)
        assert words.length_reached == pytest.approx(100, rel=0.2)

    def test_a_question_is_answered_in_the_documents_words_or_others(self, real):
        questions = ["How does it renew?", "What will it cost?", "Which dog won the football?"]
        renewal, fees, none = real.summarize([case("terms.txt")] * 3, about=questions)
        assert ("45 days" in renewal.text, "Fees" in fees.text, none.text) == (True, True, "")
