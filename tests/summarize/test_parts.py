"""A summarizer's parts, its stream, its traces and its keywords."""

import itertools
import pickle
import typing

import numpy as np
import pytest
from flax import nnx

from attaware_jax import AttawareError, AttawareWarning, Summarizer
from attaware_jax.methods.options import MethodName, Options
from attaware_jax.methods.table import METHODS
from attaware_jax.summarize.keywords import Keywords
from tests import warned
from tests.random_bart import BOS, EOS
from tests.texts import DOCUMENTS

TEXT = DOCUMENTS[0]


class Flat(nnx.Module):
    def __call__(self, model, source):
        return 0.1 * source.mask


def test_its_own_parts_make_the_same_summarizer(summarizer, model):
    expected = summarizer.summarize(TEXT).tokens
    built = Summarizer(summarizer.model, summarizer.tokenizer, summarizer.predictor)
    loaded = Summarizer.from_pretrained(model, predictor=summarizer.predictor, precision="float32")
    for each in (built, loaded, *pickle.loads(pickle.dumps((built, loaded)))):
        assert each.summarize(TEXT).tokens == expected


def test_any_module_can_predict(bart, tokenizer, summarizer):
    expected = summarizer.summarize(TEXT, budget=np.full(len(TEXT) + 2, 0.1))
    assert Summarizer(bart, tokenizer, Flat()).summarize(TEXT).tokens == expected.tokens


@warned.of_the_cap
def test_a_stream_is_in_order_and_reads_a_bounded_way_ahead(summarizer):
    read = []
    endless = (read.append(each) or each for each in itertools.cycle(DOCUMENTS))
    stream = summarizer.stream(endless, batch_size=1, avoid=itertools.cycle([None, (0, 20)]))
    expected = summarizer.summarize(DOCUMENTS, batch_size=1, avoid=[None, (0, 20)] * 6) * 2
    for number, (wanted, found) in enumerate(zip(expected, stream, strict=False)):
        assert found.tokens == wanted.tokens
        assert len(read) <= number + 8


def test_a_stream_gives_the_summaries_before_a_bad_document(summarizer):
    stream = summarizer.stream(iter([TEXT, " ", TEXT]), batch_size=1)
    assert next(stream).document == TEXT
    with pytest.raises(AttawareError, match="Document 1: The document is empty"):
        next(stream)
    with pytest.raises(AttawareError, match="Unknown option"):
        summarizer.stream([TEXT], bemas=2)


def test_a_stream_gives_the_summaries_before_its_source_fails(summarizer):
    def failing():
        yield from DOCUMENTS[:3]
        raise OSError("The line dropped.")

    stream = summarizer.stream(failing())
    assert [next(stream).document for _ in range(3)] == DOCUMENTS[:3]
    with pytest.raises(OSError, match="dropped"):
        next(stream)


def test_each_kind_of_warning_is_shown_once_with_its_count(summarizer):
    with pytest.warns(AttawareWarning) as caught:
        summarizer.summarize(["x" * 200, "notes.txt", "y" * 300, TEXT], windows=False)
    shown = [str(each.message) for each in caught if "length cap" not in str(each.message)]
    assert [each[:70] for each in shown] == [
        "2 of 4 summaries have this warning. The first is at index 0: The last ",
        "1 of 4 summaries have this warning. The first is at index 1: The docum",
    ]


def test_showing_a_summary_runs_no_search(summarizer, monkeypatch):
    summary = summarizer.summarize(TEXT)
    monkeypatch.setattr("attaware_jax.summarize.pipeline.decode", None)
    assert 'class="word w0"' in summary._repr_html_()


def test_the_trace_of_any_text_equals_numpys(summarizer, numpy_bart):
    trace = summarizer.trace(TEXT, "Any summary.")
    assert (trace.tokens[0], trace.tokens[-1]) == (BOS, EOS)
    assert "".join(trace.pieces).strip() == "Any summary."
    logits, attention = numpy_bart.decode(trace.source_tokens, [EOS, *trace.tokens[:-1]])
    t, budget = np.arange(1, len(logits) + 1), summarizer.summarize(TEXT).budget
    log_p = logits[t - 1, trace.tokens] - np.log(np.exp(logits).sum(axis=1))
    within = np.minimum(attention.cumsum(axis=0), budget).sum(axis=1) / t
    np.testing.assert_allclose(trace.log_probabilities, log_p, atol=1e-4)
    np.testing.assert_allclose(trace.attention, attention, atol=1e-5)
    np.testing.assert_allclose(trace.attention_scores, within, atol=1e-4)


def test_a_trace_has_scores_only_with_a_budget(bart, tokenizer):
    plain = Summarizer(bart, tokenizer)
    assert plain.trace(TEXT, "Any.").attention_scores is None
    ample = plain.trace(TEXT, "Any.", budget=np.full(len(TEXT) + 2, 9))
    assert ample.attention_scores.tolist() == pytest.approx([1] * 6)


def test_our_own_summary_is_traced_with_its_steering(summarizer):
    summary = summarizer.summarize(TEXT, avoid=(0, 20))
    trace = summarizer.trace(summarizer.encode(TEXT), summary)
    assert trace.tokens == summary.tokens
    np.testing.assert_allclose(trace.attention.sum(axis=0), summary.spent, atol=1e-4)


@warned.of_the_cap
def test_num_beams_is_beams(summarizer):
    assert len(summarizer.summarize(TEXT, num_beams=1, min_length=5).hypotheses) == 1


def test_editors_and_help_know_every_option():
    options = typing.get_type_hints(Options)
    typed = {name: kind for name, kind in Keywords.__annotations__.items() if name in options}
    assert typed | {name: options[name] for name in ("budget", "method")} == options
    assert set(typing.get_args(MethodName)) == METHODS.keys()
    for name in Keywords.__annotations__:
        assert f"\n    {name}: " in Summarizer.summarize.__doc__
