import jax
import pytest

from attaware_jax import AttawareError, AttawareWarning
from attaware_jax.models.placement import Placement
from attaware_jax.scheduler import plan, pool
from tests import warned
from tests.texts import DOCUMENTS


def run_out_of_memory(monkeypatch, when):
    advance, calls = pool._advance, []

    def failing(decoder, search, state, until_done):
        calls.append(len(state.done))
        if when(calls):
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return advance(decoder, search, state, until_done)

    monkeypatch.setattr(pool, "_advance", failing)
    return calls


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


def test_a_length_bucket_gets_its_own_pool_only_if_it_can_fill_one():
    placement = Placement(jax.devices("cpu")[:1])
    plans = plan.plan_by_length(
        dict(enumerate([100] * 8 + [900] * 5 + [400] * 2)), 4, 1024, placement
    )
    found = [(each.source_length, sorted(sum(each.batches, []))) for each in plans]  # noqa: RUF017
    assert found == [(1024, list(range(8, 15))), (128, list(range(8)))]


@pytest.mark.parametrize(("gigabytes", "expected"), [(0.002, 8), (0.004, 16), (80, 128)])
def test_the_batch_size_suits_an_accelerators_memory(bart, monkeypatch, gigabytes, expected):
    class Card:
        platform = "gpu"

        def memory_stats(self):
            return {"bytes_limit": int(gigabytes * 1e9)}

    placement = Placement.of(bart)
    placement.devices = [Card()]
    monkeypatch.setattr(Placement, "of", lambda _: placement)
    # A document's keys and values take 2 · 2 layers · 16 · (128 + 4 · 48) · 4 = 81,920 bytes.
    assert plan.default_batch_size(bart, [(4, 0, 48)]) == expected
