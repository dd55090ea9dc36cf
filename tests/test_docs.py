"""The manual's `python` blocks and the docstrings' examples, on a tiny stand-in model."""

import doctest
import re
import shutil
from pathlib import Path

import huggingface_hub
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import attaware_jax
from attaware_jax import train
from tests import random_bart, texts
from tests.hub import not_found
from tools import api_reference

# The stand-in talks nonsense.
pytestmark = pytest.mark.filterwarnings("ignore::attaware_jax.AttawareWarning")

ROOT = Path(__file__).parents[1]


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


PAGES = [page for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")) if blocks_of(page)]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    model = random_bart.write(folder / "model", max_position_embeddings=2048)
    train(texts.pairs(4), folder / "shipped" / "news", model=model, steps=1, preset="small")
    train(texts.pairs(4), folder / "shipped" / "news2", model=model, steps=1, preset="ranking")
    for style in ("xsum", "tldr"):
        shutil.copytree(folder / "shipped" / "news", folder / "shipped" / style)
    shutil.copytree(ROOT / "examples", folder / "examples")
    pd.DataFrame(texts.pairs(4), columns=["article", "summary"]).to_csv(folder / "pairs.csv")

    def download(name, filename, revision=None):
        if name != "facebook/bart-large-cnn" or not (model / filename).exists():
            raise not_found(filename)
        return str(model / filename)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(huggingface_hub, "hf_hub_download", download)
        patch.setattr("attaware_jax.budgets.predictor.SHIPPED", folder / "shipped")
        patch.chdir(folder)
        yield


@pytest.mark.slow
@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_a_page_runs_on_its_own(page, stand_ins):
    names = {"__name__": __name__}
    for number, block in enumerate(blocks_of(page), start=1):
        exec(compile(block, f"{page.name}, block {number}", "exec"), names)


@pytest.mark.slow
def test_the_readmes_jax_example_gives_the_default_summary(stand_ins):
    names = {}
    exec(blocks_of(ROOT / "README.md")[1], names)
    summarizer = attaware_jax.Summarizer(names["model"], names["tokenizer"], names["predictor"])
    summary = summarizer.summarize(
        names["text"], beta=12, gamma=1, max_length=names["model"].generation.summary_length
    )
    assert names["winner"].tokens == summary.tokens
    assert names["winner"].score == pytest.approx(summary.score, abs=1e-3)


@pytest.mark.slow
def test_the_decoding_recipes(stand_ins):
    names = {"__name__": __name__, "jnp": jnp}
    for block in blocks_of(ROOT / "docs" / "extending.md"):
        if any(mark in block for mark in ("from_pretrained", "class ContextAware", "fused")):
            exec(block, names)
    model, tokenizer, text = names["model"], names["summarizer"].tokenizer, names["text"]

    def forced(source, tokens):
        return model.teacher_force(source, np.array([tokens])).logits[0]

    def log_probability(logits, tokens):
        return float(jax.nn.log_softmax(logits)[np.arange(len(tokens)), np.array(tokens)].sum())

    summary = names["aware"].summarize(text, method="beam")
    given, prior = (forced(model.encode(*tokenizer(each)), summary.tokens) for each in (text, ""))
    expected = log_probability(1.5 * given - 0.5 * prior, summary.tokens)
    assert summary.log_probability == pytest.approx(expected, abs=0.01)

    # Passages that were encoded apart have no order.
    found, tokens, mask = names["found"], names["tokens"][::-1], names["mask"][::-1]
    states = model.encoder_states(tokens, mask).reshape(1, mask.size, -1)
    swapped = model.encode(tokens.reshape(1, -1), mask.reshape(1, -1), states)
    best = found.tokens[0, 0, : found.length[0, 0]].tolist()
    expected = log_probability(forced(swapped, best), best)
    assert found.log_probability[0, 0] == pytest.approx(expected, abs=0.01)


@pytest.mark.slow
def test_the_docstrings_examples(stand_ins):
    names, runner = {}, doctest.DocTestRunner()
    exec(api_reference.SETUP, names)
    for things in api_reference.SECTIONS.values():
        for name, thing in (pair for each in things for pair in api_reference.documented(each)):
            runner.run(doctest.DocTestParser().get_doctest(thing.__doc__, dict(names), name, "", 0))
    assert (runner.failures, runner.tries > 50) == (0, True)


def test_the_reference_is_whole():
    listed = {each.__name__ for things in api_reference.SECTIONS.values() for each in things}
    assert set(attaware_jax.__all__) - {"METHODS"} <= listed
