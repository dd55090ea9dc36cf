import shutil

import numpy as np
import pytest

from attaware_jax import AttawareError, Summarizer, evaluate, tune
from attaware_jax.tuning import api, race
from attaware_jax.tuning.grid import Grid, Setting
from tests.texts import DOCUMENTS


def noisy(means):
    random = np.random.RandomState(0)
    noise = random.standard_normal((len(means), 50))
    return dict(
        zip(means, np.c_[list(means.values())] + noise - noise.mean(1)[:, None], strict=True)
    )


def test_the_middle_of_the_flat_region_wins_and_not_its_best_cell():
    scores = noisy({Setting(b, 1, 3): m for b, m in {2: 0, 4: 1, 6: 1, 10: 1.1, 20: 0}.items()})
    assert race.winner(scores).beta == 6


def test_a_search_is_dropped_only_if_all_its_gammas_are_behind():
    scores = noisy(
        dict(zip(Grid(betas=(2, 4), gammas=(0, 1)).settings(), (0, 0, 0, 1), strict=True))
    )
    assert race.contenders(scores) == [(4, 0, 3), (4, 1, 3)]


@pytest.mark.slow
def test_tuning_finds_the_setting_that_wrote_the_references(
    model, predictor, summarizer, tmp_path, monkeypatch
):
    folder = shutil.copytree(predictor, tmp_path / "predictor")

    def written(summarizer, **options):
        return [each.text for each in summarizer.summarize(DOCUMENTS, **options)]

    references = written(summarizer, beta=900, gamma=0)
    pairs = list(zip(DOCUMENTS, references, strict=True))
    monkeypatch.setattr(api, "_PAIRS_PER_ROUND", 8)
    options = {"model": model, "predictor": folder, "betas": (0, 900), "gammas": (0, 5)}
    options["blocking"] = (0, 3)
    result = tune(pairs, **options)

    assert (result.beta, result.gamma, result.folder) == (900, 0, folder)
    assert [len(result.scores[beta, 5, 3]) for beta in (0, 900)] == [8, 12]
    fresh = evaluate(written(summarizer, beta=900, gamma=5), references)
    assert result.scores[900, 5, 3] == fresh.scores["system"]["rouge1"].tolist()
    tuned = Summarizer.from_pretrained(model, predictor=folder)
    assert written(tuned) == written(summarizer, style=folder) == references
    assert written(tuned, beta=1) != references

    monkeypatch.setattr(Summarizer, "compare", None)
    assert tune(pairs, **options).scores == result.scores


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "Name one for the tuned copy"), ({"betas": []}, "is empty"), ({"gammas": -1}, "least 0")],
)
def test_bad_requests(options, message):
    with pytest.raises(AttawareError, match=message):
        tune([("A b.", "A.")], **options)
