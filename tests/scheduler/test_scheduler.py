from functools import partial

import jax
import pytest

from attaware_jax import AttawareError, AttawareWarning, Predictor, Summarizer, checkpoint_search
from attaware_jax.models.placement import Placement
from attaware_jax.scheduler import plan, pool
from attaware_jax.summarize import pipeline
from tests import warned
from tests.texts import DOCUMENTS


def run_out_of_memory(monkeypatch, when):
    advance, calls = pool.advance, []

    def failing(static, decoder, search, state, free):
        calls.append(len(state.done))
        if when(calls):
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return advance(*static)(decoder, search, state, free)

    monkeypatch.setattr(pool, "advance", lambda *static: partial(failing, static))
    return calls


@pytest.mark.slow
def test_running_out_of_memory_part_way_halves_the_batch_and_loses_nothing(summarizer, monkeypatch):
    expected = [summary.tokens for summary in summarizer.summarize(DOCUMENTS)]
    calls = run_out_of_memory(monkeypatch, lambda calls: len(calls) > 2 and calls[-1] == 8)
    with pytest.warns(AttawareWarning, match="batch size of 4"):
        found = summarizer.summarize(DOCUMENTS, batch_size=8)
    assert [summary.tokens for summary in found] == expected
    assert calls[:4] == [8, 8, 8, 4]


@warned.of("batch size of 1")
def test_no_room_for_even_one_document(summarizer, monkeypatch):
    run_out_of_memory(monkeypatch, lambda calls: True)
    with pytest.raises(AttawareError, match="Not enough memory for one document"):
        summarizer.summarize(DOCUMENTS[:2])


def test_a_length_bucket_gets_its_own_pool_only_if_that_saves_much_padding():
    placement = Placement(jax.devices("cpu")[:1])
    plans = plan.plan_by_length(
        dict(enumerate([100] * 40 + [900] * 5 + [400] * 20)), 4, 1024, placement
    )
    found = [(each.source_length, sorted(sum(each.batches, []))) for each in plans]  # noqa: RUF017
    assert found == [(1024, list(range(40, 65))), (128, list(range(40)))]


def test_an_accelerator_has_four_shapes_of_pool(monkeypatch):
    monkeypatch.setattr(Placement, "is_cpu", False)
    plans = plan.every_plan(128, range(1, 1025), Placement(jax.devices()[:1]))
    assert [each[:3] for each in plans] == [
        (length, *sizes) for length in (256, 1024) for sizes in ((8, 2), (128, 32))
    ]


@pytest.mark.parametrize(("megabytes", "expected"), [(0.1, 1), (3, 8), (6, 16), (80_000, 128)])
def test_the_batch_size_suits_an_accelerators_memory(bart, megabytes, expected):
    # A slot's keys and values take 2 · 2 layers · 16 · (128 + 4 · 48) · 4 = 82 kB, and its logits
    # 17. A quarter as many new documents take 3 · 42 + 82 each, and 156 in the encoder.
    search = checkpoint_search(bart.generation)
    assert plan.default_batch_size(bart, [search], int(megabytes * 1e6)) == expected


@pytest.mark.slow
@warned.of_the_cap
def test_after_warming_up_no_request_compiles(
    bart, tokenizer, predictor, compilations, monkeypatch
):
    monkeypatch.setattr(Placement, "is_cpu", False)
    summarizer = Summarizer(bart, tokenizer, Predictor.load(predictor, bart))
    options = {"batch_size": 12, "no_repeat_ngram_size": 5}
    summarizer.warm_up(**options)
    assert compilations.count("jit(advance)") == 4  # Two shapes, each with a ban on names too.
    compilations.clear()
    for documents in ("Short.", DOCUMENTS[0], ["A.", "B."], DOCUMENTS * 2):
        summarizer.summarize(documents, beta=3, **options)
    assert compilations == []


def test_a_large_batch_starts_on_a_small_first_chunk(summarizer, monkeypatch):
    sizes = []
    monkeypatch.setattr(pipeline, "decode", lambda _, chunk, *skip: sizes.append(len(chunk)) or ())
    summarizer.summarize(["A."] * 2000, batch_size=32, progress=False)
    assert list(filter(None, sizes)) == [256, 512, 1024, 208]
