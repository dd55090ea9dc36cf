import gc
import pickle

import numpy as np
import pytest

from attaware_jax import AttawareError, Model, Summarizer
from attaware_jax.checking.citations import Evidence, _across_windows
from attaware_jax.checking.support import Wording
from attaware_jax.text.speakers import is_misattributed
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
    monkeypatch.setattr("attaware_jax.checking.citations.Citations.__init__", None)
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


def test_hand_worked_signals_and_their_direction():
    wording = Wording("The ferries carry 1,200 cars. Fog fell.")
    found = wording.signals(
        "THE ferries carry 1200 bikes", np.log([1, np.e**-1.9]), "The ferries", 0.7
    )
    assert found == pytest.approx((0, np.log(1.95), 3 / 4, 3 / 4, 1 / 4, 0.7, 1))
    copied = wording.signals("Fog fell.", np.array([-0.1, -0.1]), "Fog fell.", 0.9)
    invented = wording.signals("Snow buried Kent.", np.array([-6.0, -9.0]), "Fog fell.", 0.3)
    assert invented.support() < 0.5 < copied.support()


def test_a_copy_is_not_weak_for_being_unexpected():
    wording, unexpected = Wording("Fog fell. Bells rang."), np.array([-12.0, -3.0])
    assert wording.signals("Fog fell.", unexpected, "Fog fell.", 0.9).support() > 0.5
    assert wording.signals("Fog rang.", unexpected, "Fog fell.", 0.9).support() < 0.5


@pytest.mark.parametrize(
    ("sentence", "is_wrong"),
    [
        ("Ana: We sail.", True),
        ("Bo: We sail.", False),
        ("Note: We sail.", False),
        ("We sail.", False),
    ],
)
def test_words_in_another_speakers_mouth(sentence, is_wrong):
    minutes = "Ana: Hello.\nBo: Fog fell. We sail."
    assert is_misattributed(sentence, minutes, minutes.index("We")) == is_wrong
