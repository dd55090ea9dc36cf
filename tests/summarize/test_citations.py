import gc
import pickle

import numpy as np
import pytest

from attaware_jax import AttawareError, AttawareWarning, Collection, Model, Summarizer
from attaware_jax.checking.sentence import from_record, to_record
from attaware_jax.citing.citations import Evidence, _across_windows
from tests import warned
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS

pytestmark = [warned.of_the_cap, warned.of("weak support"), warned.of("Not in the source")]

SENTENCES = ["Zoë found a bell.", "It rang, twice!", "Nobody came."]
TEXT = "  " + "\n\n".join(SENTENCES) + "\n"


def test_shares_equal_numpys(summarizer, tokenizer, numpy_bart):
    written = ["A bell rang.", "So, no one came."]
    read = " ".join(SENTENCES)
    source = tokenizer.tokenize(read)
    tokens = [BOS, *tokenizer.words(" ".join(written), 99).tokens]
    _, attention = numpy_bart.decode(source.tokens, [EOS, *tokens[:-1]])
    # One step a character, after that of <s>.
    for text, found in zip(written, summarizer.cite(TEXT, written, min_share=0), strict=True):
        first = 1 + " ".join(written).index(text)
        steps = [first + index for index, letter in enumerate(text) if letter.isalnum()]
        weights = {}
        for sentence in SENTENCES:
            start = read.index(sentence)
            inside = [
                start <= a < start + len(sentence) and read[a:b].isalnum() for a, b in source.spans
            ]
            weights[sentence] = sum(attention[step, inside].sum() ** 2 for step in steps)
        expected = {sentence: each / sum(weights.values()) for sentence, each in weights.items()}
        assert {each.text: each.share for each in found.sources} == pytest.approx(
            expected, abs=1e-4
        )
        assert [each.text for each in found.sources] == sorted(expected, key=expected.get)[::-1]
        assert all(TEXT[each.start : each.end] == each.text for each in found.sources)


def test_the_best_source_outlasts_any_min_share(summarizer):
    [every], [best] = (summarizer.cite(TEXT, "A bell.", min_share=least) for least in (0, 1))
    assert (best.sources, best.support) == (every.sources[:1], every.support)


def test_a_list_from_a_chat_model_is_its_sentences(summarizer):
    found = summarizer.cite(TEXT, "1. A bell rang. It was old\n2) nobody came\n- ...")
    assert [each.text for each in found] == ["A bell rang.", "It was old", "nobody came", "..."]
    assert found[-1].sources == ()


def test_all_of_a_long_document_and_a_long_summary_is_read(summarizer):
    document = " ".join(DOCUMENTS[:4])
    found = summarizer.cite(document, [*DOCUMENTS[:3], "bell " * 100], min_share=0)
    assert len(found) == 4
    for sentence in found:
        assert all(each.share > 0 for each in sentence.sources)
        assert sum(each.share for each in sentence.sources) == pytest.approx(1)
        assert max(each.end for each in sentence.sources) == len(document)


def test_a_window_counts_by_how_well_it_predicts():
    likely, unlikely = np.full(4, -1.0), np.full(4, -1 - np.log(2))
    each = [Evidence(p, np.array([i]), np.ones(1)) for i, p in enumerate((unlikely, likely))]
    found = _across_windows(each)
    assert (found.weights, found.log_probabilities) == (
        pytest.approx([0.25, 1]),
        pytest.approx(likely),
    )


@pytest.mark.parametrize("windows", [False, True])
def test_citing_at_once_encodes_no_more_and_gives_the_same(summarizer, monkeypatch, windows):
    documents = [" ".join(DOCUMENTS[:3])] if windows else DOCUMENTS[:3]
    encode, calls = Model.encoder_states, []
    monkeypatch.setattr(Model, "encoder_states", lambda *given: calls.append(1) or encode(*given))
    plain = summarizer.summarize(documents, windows=windows)
    usual = len(calls)
    cited = summarizer.summarize(documents, windows=windows, cite=True)
    assert len(calls) == 2 * usual
    for later, at_once in zip(plain, cited, strict=True):
        assert " ".join(each.text for each in at_once.sentences).split() == later.text.split()
        for a, b in zip(later.sentences, at_once.sentences, strict=True):
            assert a.sources[0].text == b.sources[0].text
            assert a.support == pytest.approx(b.support, abs=1e-3)


def test_those_who_do_not_ask_pay_nothing(summarizer, monkeypatch):
    monkeypatch.setattr("attaware_jax.citing.citations.Citations.__init__", None)
    assert summarizer.summarize(TEXT).text


def test_doubts_are_warnings(summarizer):
    summary = summarizer.summarize(TEXT, cite=True, start_with="Qux Kent paid 91")
    assert summary.sentences[0].is_weak
    assert "Sentence 1 has weak support" in " ".join(summary.warnings)
    assert "Not in the source: Qux, Kent, 91" in " ".join(summary.warnings)


def test_only_cited_sentences_outlive_their_summarizer(summarizer):
    own = Summarizer(summarizer.model, summarizer.tokenizer, summarizer.predictor)
    cited, plain = own.summarize(TEXT, cite=True), own.summarize(TEXT)
    del own
    gc.collect()
    assert pickle.loads(pickle.dumps(cited)).sentences == cited.sentences != ()
    with pytest.raises(AttawareError, match=r"Call summarizer\.cite"):
        _ = plain.sentences
    assert summarizer.cite(TEXT, plain)[0].text == cited.sentences[0].text


def test_a_users_verifier_decides_and_python_warns_as_the_command_does(loaded):
    own = Summarizer(*loaded, verifier=lambda passages, claims: [0.9, 0.2][: len(claims)])
    with pytest.warns(AttawareWarning) as caught:
        number, doubted, nothing = own.cite(TEXT, ["It rang 3 times.", "A bell rang.", "🙂"])
    assert (number.unsupported, number.is_weak, doubted.support) == (("3",), True, 0.2)
    assert (nothing.support, nothing.is_weak, nothing.sources) == (None, False, ())
    assert [str(each.message) for each in caught] == [
        "Not in the source: 3.",
        "Sentence 1 has weak support: The document does not have the figure 3.",
        "Sentence 2 has weak support: The nearest passages do not seem to say this.",
    ]


def test_with_no_verifier_it_is_called_overlap(loaded):
    with pytest.warns(AttawareWarning, match="weak overlap"):
        [found] = Summarizer(*loaded, verifier=None).cite(TEXT, "Bells sank ships quickly.")
    assert (found.measure, found.support) == ("overlap", 0.25)


def test_what_is_avoided_is_no_source_and_bears_nothing_out(loaded):
    seen = []
    own = Summarizer(*loaded, verifier=lambda p, claims: seen.extend(p) or [1] * len(claims))
    summary = own.summarize(TEXT, method="beam", avoid="twice", start_with="It rang, twice")
    cited = {s.text for each in own.cite(TEXT, summary, min_share=0) for s in each.sources}
    assert cited == {SENTENCES[0], SENTENCES[2]}
    assert set(seen) == {"Zoë found a bell. Nobody came."}


def test_what_overturns_a_sentence_is_cited_in_its_own_text(loaded):
    class Contrary:
        def __call__(self, passages, sentences):
            return [0.9] * len(sentences)

        def contradiction(self, passages, sentences):
            return [float("Bo" in each) for each in passages]

    thread = Collection(["Ann will sail.", "Fog fell. Bo will sail instead."])
    [found] = Summarizer(*loaded, verifier=Contrary()).cite(thread, "Ann will sail.", min_share=1)
    later = found.overturned_by
    assert (found.is_weak, later.part, later.start, later in found.sources) == (True, 1, 10, True)
    assert from_record(to_record(found)).overturned_by.text == "Bo will sail instead."


def test_summarising_and_showing_load_no_judge(summarizer, monkeypatch):
    monkeypatch.setattr("attaware_jax.models.judge.Judge.logits", None)
    assert "have not been checked" in summarizer.summarize(TEXT)._repr_html_()
