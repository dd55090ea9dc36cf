"""Rankers and settings in `summarize`."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import attaware_jax as aa
from attaware_jax.ranking import ExpectedOverlap, SearchScore
from attaware_jax.scheduler import scheduler
from attaware_jax.summarize.keywords import Keywords
from tests import texts, warned

TEXT = "A baker sold the mill at dawn.  Two divers found a bell. The school won a prize in June."
pytestmark = warned.of("")


def listed(summary):
    return [(each.tokens, each.score) for each in summary.hypotheses]


def kinds_of(summary):
    return {type(term) for _, term in summary.settings["ranker"].terms}


def test_every_keyword_at_its_resolved_value_changes_nothing(ranking):
    plain = ranking.summarize(TEXT)
    assert plain.settings.keys() == Keywords.__annotations__.keys() - {"num_beams"}
    for name, value in plain.settings.items():
        assert listed(ranking.summarize(TEXT, **{name: value})) == listed(plain), name
    assert listed(ranking.summarize(TEXT, budget=plain.budget)) == listed(plain)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "beam"},
        {"preset": "paper", "max_length": 40},
        {"length": 12},
        {"about": "prize"},
        pytest.param({"method": "consensus", "samples": 4}, marks=pytest.mark.slow),
        pytest.param({"focus": "bell", "avoid": "June", "ban": "x"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_a_summarys_settings_give_it_again(ranking, options):
    summary = ranking.summarize(TEXT, **options)
    again = ranking.summarize(TEXT, **summary.settings)
    assert (listed(again), again.settings) == (listed(summary), summary.settings)


@pytest.mark.parametrize(
    "options", [{"gamma": 0}, {"length_penalty": 2}, {"length": 12}, {"avoid": "bell"}], ids=str
)
def test_no_other_keyword_switches_ranking_off(ranking, options):
    assert {ExpectedOverlap, SearchScore} <= kinds_of(ranking.summarize(TEXT, **options))


def test_the_settings_show_that_a_predictor_has_no_rates(summarizer):
    assert ExpectedOverlap not in kinds_of(summarizer.summarize(TEXT))


def test_a_ranker_of_ones_own_chooses_among_the_same_hypotheses(ranking):
    def shortest(hypotheses, context):
        assert context.rates.shape == (len(context.budget), 2) == context.source_spans.shape
        return [-len(each.tokens) for each in hypotheses]

    plain, own = ranking.summarize(TEXT), ranking.summarize(TEXT, ranker=shortest)
    assert dict(listed(own)) == {tokens: -len(tokens) for tokens, _ in listed(plain)}
    assert own.score == max(dict(listed(own)).values())
    assert "shortest" in pickle.loads(pickle.dumps(own)).settings["ranker"]


def test_log_probabilities_are_the_models_own(ranking):
    for options in ({}, {"method": "mbr", "samples": 4}):
        summary = ranking.summarize(TEXT, **options)
        expected = ranking.trace(TEXT, summary).log_probabilities.sum()
        assert summary.log_probability == pytest.approx(expected, rel=1e-4)


def test_a_changed_method_runs_as_it_is(ranking):
    method = replace(aa.METHODS["attention"], beta=900, normalises=False)
    summary = ranking.summarize(TEXT, method=method)
    assert (summary.settings["beta"], len(summary.source_tokens)) == (900, len(TEXT) + 2)


def test_gammas_share_one_search_and_get_what_each_would_alone(ranking, monkeypatch):
    systems = {gamma: {"gamma": gamma} for gamma in (0, 1, 40)}
    alone = {gamma: ranking.summarize(TEXT, **options) for gamma, options in systems.items()}
    start, loops = scheduler.first_state, []
    monkeypatch.setattr(scheduler, "first_state", lambda *given: loops.append(1) or start(*given))
    for gamma, found in ranking.compare(TEXT, systems).items():
        assert dict(listed(found)) == pytest.approx(dict(listed(alone[gamma])))
    assert len(loops) == 1


def test_training_reads_what_decoding_does_and_ranks_by_default(model, tmp_path):
    spaced = [(document.replace(" ", " \n"), summary) for document, summary in texts.pairs(4)]
    wide, narrow = (
        aa.train(pairs, tmp_path / name, validation=pairs, model=model, steps=2).predictor
        for name, pairs in (("wide", spaced), ("narrow", texts.pairs(4)))
    )
    assert (wide.ranks, wide.digest()) == (True, narrow.digest())
    assert np.ptp(wide.network.mentions.kernel[...]) > 0


def test_ranking_cannot_be_learnt_without_references(model, tmp_path):
    with pytest.raises(aa.AttawareError, match="needs reference summaries"):
        aa.train([TEXT] * 2, tmp_path, model=model, preset="ranking", targets="samples")
