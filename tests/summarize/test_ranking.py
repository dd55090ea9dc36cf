import json
import pickle
import shutil

import numpy as np
import pytest

from attaware_jax import AttawareError, Predictor, Summarizer, train
from attaware_jax.scheduler import scheduler
from attaware_jax.summarize import assembly
from attaware_jax.text.overlap import expected_overlaps
from tests import texts

PAIRS = texts.pairs(8)
DOCUMENT = PAIRS[0][0]
PLAIN = {"safeguards": ["spacing"]}


@pytest.fixture(scope="module")
def trained(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranking")
    return train(PAIRS, folder, validation=PAIRS, model=model, preset="ranking", steps=6)


@pytest.fixture(scope="module")
def ranking(loaded, trained):
    return Summarizer(*loaded, trained.predictor)


def rates_of(summarizer):
    source = summarizer.model.encode(*summarizer.tokenizer([DOCUMENT]))
    return np.asarray(summarizer.predictor.forecast(summarizer.model, source).rates[0])


def test_training_moves_the_rates_and_saves_what_release_0_1_refuses(ranking, trained):
    assert np.ptp(rates_of(ranking)[:, 0]) > 0
    assert json.loads((trained.folder / "predictor.json").read_text())["version"] == 2


def test_hypotheses_stand_in_the_order_of_their_expected_overlap(ranking):
    summary = ranking.summarize(DOCUMENT, **PLAIN)
    whole = [each for each in summary.hypotheses if each.hit_cap == summary.hit_cap]
    source = DOCUMENT, summary.source_spans, rates_of(ranking), summary.budget.sum()
    expected = expected_overlaps([each.text for each in whole], *source)
    assert [each.score for each in whole] == pytest.approx(sorted(expected)[::-1], abs=1e-5)


def test_consensus_adds_a_quarter_of_the_vote_to_the_same_search(ranking, monkeypatch):
    start, loops = scheduler.first_state, []
    monkeypatch.setattr(scheduler, "first_state", lambda *given: loops.append(1) or start(*given))
    monkeypatch.setattr(assembly, "agreements", lambda texts, _: [len(each) for each in texts])
    systems = {"alone": PLAIN, "voted": PLAIN | {"method": "consensus"}}
    [alone], [voted] = ranking.compare([DOCUMENT], systems).values()
    expected = {each.tokens: 0.75 * each.score + len(each.text) / 4 for each in alone.hypotheses}
    assert {each.tokens: each.score for each in voted.hypotheses} == pytest.approx(expected)
    assert len(loops) == 2  # The samples, and one search.


@pytest.mark.parametrize("options", [{"gamma": 1}, {"preset": "paper"}, {"length": 12}])
def test_steering_and_the_papers_weights_keep_the_searchs_own_scores(ranking, options):
    assert ranking.summarize(DOCUMENT, **PLAIN, **options).score < 0


def test_a_search_that_stops_with_only_a_blank_is_run_again(terse, trained, monkeypatch):
    monkeypatch.setattr("attaware_jax.summarize.request._PAST_THE_BUDGET", 0)
    hasty = Summarizer(terse.model, terse.tokenizer, trained.predictor, allow_other_model=True)
    patient = hasty.summarize(DOCUMENT, gamma=1, **PLAIN)
    assert hasty.summarize(DOCUMENT, **PLAIN).text == patient.text != ""


@pytest.fixture
def shipped(trained, predictor, tmp_path, monkeypatch):
    shutil.copytree(predictor, tmp_path / "news")
    trained.predictor.save(tmp_path / "news2")
    monkeypatch.setattr("attaware_jax.budgets.predictor.SHIPPED", tmp_path)


def test_a_pickle_keeps_the_default_of_its_day(model, shipped, summarizer, ranking):
    today = Summarizer.from_pretrained(model)
    reload, (origin, (identity, digest)) = today.__reduce__()
    earlier = reload(origin, (identity, summarizer.predictor.digest()))
    assert pickle.loads(pickle.dumps(earlier)).predictor.digest() == summarizer.predictor.digest()
    assert pickle.loads(pickle.dumps(today)).predictor.digest() == ranking.predictor.digest()
    with pytest.raises(AttawareError, match="has changed"):
        reload(origin, (identity, digest[::-1]))


def test_what_promises_earlier_tokens_keeps_the_first_default(loaded, shipped, summarizer, ranking):
    unnamed = Summarizer(*loaded, pickle.loads(pickle.dumps(Summarizer(*loaded).predictor)))
    named = Summarizer(*loaded, Predictor.load("news2"))

    def budget(each, **options):
        return each.summarize(DOCUMENT, **options).budget.tolist()

    assert budget(unnamed, **PLAIN) == budget(ranking, **PLAIN) != budget(summarizer, **PLAIN)
    for options in ({"safeguards": []}, {"preset": "paper"}):
        assert budget(unnamed, **options) == budget(summarizer, **options)
        assert budget(named, **options) != budget(summarizer, **options)


def test_ranking_cannot_be_learnt_without_references(model, tmp_path):
    with pytest.raises(AttawareError, match="needs reference summaries"):
        train([DOCUMENT] * 2, tmp_path, model=model, preset="ranking", targets="samples")
