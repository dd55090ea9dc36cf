"""The model, the predictor and the search under a user's own jit, vmap and grad."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import attaware_jax as aa
from attaware_jax.budgets.losses import overlap
from attaware_jax.budgets.networks import calibrate
from attaware_jax.search import AttentionAware, beam_search
from tests.plain import PLAIN
from tests.random_bart import EOS
from tests.texts import DOCUMENTS, REFERENCES

TEXTS = DOCUMENTS[:4]


@jax.jit
def decode(model, predictor, tokens, mask, beta):
    source = model.encode(tokens, mask)
    budget = predictor(model, source)
    search = aa.make_search(model.generation, AttentionAware(budget, beta, gamma=1.0))
    return beam_search(model, search, model.init_cache(source, search))


def winners(found):
    rows = zip(np.asarray(found.tokens)[:, 0], np.asarray(found.length)[:, 0], strict=True)
    return [tuple(tokens[:length].tolist()) for tokens, length in rows]


@pytest.fixture(scope="module")
def trained(bart, predictor):
    return aa.Predictor.load(predictor, bart)


@pytest.fixture(scope="module")
def source(bart, tokenizer):
    return bart.encode(*tokenizer(TEXTS))


@pytest.fixture(scope="module")
def oracle(bart, tokenizer, source):
    return aa.oracle_budget(bart, source, *tokenizer.targets(REFERENCES[:4]))


@pytest.mark.slow
def test_it_gives_the_text_levels_tokens_and_a_second_beta_compiles_nothing(
    bart, tokenizer, trained, summarizer, compilations
):
    first = winners(decode(bart, trained, *tokenizer(TEXTS), 12.0))
    compilations.clear()
    second = winners(decode(bart, trained, *tokenizer(TEXTS), 300.0))
    assert compilations == []
    assert first != second
    for found, beta in ((first, 12), (second, 300)):
        summaries = summarizer.summarize(TEXTS, beta=beta, gamma=1, **PLAIN)
        assert found == [each.tokens for each in summaries]


def test_vmap_over_beta_equals_a_loop(bart, tokenizer, trained):
    betas, arguments = [0.0, 12.0, 300.0], (bart, trained, *tokenizer(TEXTS))
    together = jax.vmap(lambda beta: decode(*arguments, beta))(jnp.array(betas))
    for index, beta in enumerate(betas):
        found, expected = jax.tree.map(lambda x, i=index: x[i], together), decode(*arguments, beta)
        assert winners(found) == winners(expected)
        np.testing.assert_allclose(found.score, expected.score, rtol=1e-4)


def test_the_papers_network_is_calibrated_to_the_oracles_total(bart, source, oracle):
    budget = aa.Predictor.new(bart, "paper").calibrate(bart, source, oracle)(bart, source)
    np.testing.assert_allclose(budget.sum(), oracle.sum(), rtol=1e-3)


def test_calibration_finds_a_budget_that_one_feature_of_the_states_explains(bart):
    random, network = np.random.RandomState(0), aa.Predictor.new(bart, "paper").network

    def batch():
        states = random.standard_normal((100, 60, bart.config.width)).astype(np.float32)
        mask = np.ones((100, 60), bool)
        return aa.Features(5 + states / 10, states[..., :2], mask), np.exp(states[..., 0])

    calibrate(network, *batch())
    features, oracle = batch()
    assert overlap(features.mask, oracle).mean() < 0.7
    assert overlap(network(features), oracle).mean() > 0.85  # The norms blur so few features.


def test_nnx_and_optax_lower_the_loss_and_the_result_can_be_saved(bart, source, oracle, tmp_path):
    predictor = aa.Predictor.new(bart).calibrate(bart, source, oracle)
    assert np.median(oracle.sum(-1) / predictor(bart, source).sum(-1)) == pytest.approx(1, abs=1e-4)
    optimizer = nnx.Optimizer(predictor, optax.adam(1e-3), wrt=nnx.Param)

    @nnx.jit
    def step(predictor, optimizer, model, source, oracle):
        def loss(predictor):
            return aa.budget_loss(predictor(model, source), oracle).mean()

        value, gradients = nnx.value_and_grad(loss)(predictor)
        optimizer.update(predictor, gradients)
        return value

    losses = [float(step(predictor, optimizer, bart, source, oracle)) for _ in range(30)]
    assert losses[-1] < 0.7 * losses[0]
    predictor.save(tmp_path)
    np.testing.assert_array_equal(
        aa.Predictor.load(tmp_path, bart)(bart, source), predictor(bart, source)
    )


def test_the_gradient_of_a_bias_equals_a_finite_difference(bart, tokenizer, source):
    targets, _ = tokenizer.targets(REFERENCES[:4])
    direction = np.float32(np.arange(source.length) < 20)

    @jax.jit
    def on_the_lead(amount):
        return (bart.attention(source.with_bias(amount * direction), targets) * direction).mean()

    expected = float(on_the_lead(0.01) - on_the_lead(-0.01)) / 0.02
    assert float(jax.grad(on_the_lead)(0.0)) == pytest.approx(expected, rel=0.01)
    assert expected > 0


def test_gradients_reach_every_layer_of_the_model(bart, tokenizer):
    def loss(model):
        targets, _ = tokenizer.targets("Fog.")
        logits, _ = model.teacher_force(model.encode(*tokenizer("It is foggy.")), targets)
        return optax.softmax_cross_entropy_with_integer_labels(logits, targets).mean()

    network = jax.jit(jax.grad(loss))(bart).network
    for layer in (*network.encoder_layers, *network.decoder_layers):
        assert 0 < jnp.abs(layer.feed_forward.expand.matrix.weight[...]).max() < np.inf


def test_sampled_budgets_take_any_kind_of_key(bart, source):
    budget = jax.jit(lambda keys: aa.sampled_budget(bart, source, keys, samples=2))
    keys = jax.random.split(jax.random.key(0), len(TEXTS))
    expected = budget(jax.random.key(0))
    np.testing.assert_array_equal(budget(jax.random.key_data(keys)), expected)
    assert not np.allclose(budget(jax.random.key(1)), expected)
    assert not np.asarray(expected)[~np.asarray(source.mask)].any()


class TestPooling:
    def test_each_heads_attention_equals_numpys(self, bart, tokenizer, source, numpy_bart):
        targets, _ = tokenizer.targets(REFERENCES[:4])
        found = bart.teacher_force(source, targets, per_head=True).attention[0]
        tokens = tokenizer.tokenize(TEXTS[0]).tokens
        _, expected = numpy_bart.decode(tokens, [EOS, *targets[0, :-1]], per_head=True)
        np.testing.assert_allclose(found[..., : len(tokens)], expected, atol=1e-5)

    def test_a_search_spends_the_chosen_heads_attention(self, bart, tokenizer, numpy_bart):
        chosen = aa.Summarizer(bart.with_pooling([(0, 1), (-1, 3)]), tokenizer)
        summary = chosen.summarize(TEXTS[0], method="beam")
        inputs = [EOS, *summary.tokens[:-1]]
        _, heads = numpy_bart.decode(summary.source_tokens, inputs, per_head=True)
        np.testing.assert_allclose(summary.spent, (heads[0, 1] + heads[1, 3]).sum(0) / 2, atol=1e-4)
        assert bart.pooling is None

    def test_a_predictor_records_its_own(self, bart, tokenizer, source, tmp_path):
        last = bart.with_pooling(layers=[-1])
        aa.Predictor.new(last).save(tmp_path)
        assert json.loads((tmp_path / "predictor.json").read_text())["version"] == 2
        loaded = aa.Predictor.load(tmp_path, last)
        assert loaded.pooling == ((1, 0), (1, 1), (1, 2), (1, 3))
        assert aa.Summarizer(bart, tokenizer, loaded).model.pooling == loaded.pooling
        with pytest.raises(aa.AttawareError, match="with_pooling"):
            loaded(bart, source)

    @pytest.mark.parametrize(
        ("options", "message"),
        [({"layers": [2]}, "no layer 2"), ({"heads": []}, "No head"), ({"heads": [0.5]}, "whole")],
    )
    def test_bad_choices(self, bart, options, message):
        with pytest.raises(aa.AttawareError, match=message):
            bart.with_pooling(**options)


def test_shapes_that_jax_would_accept_in_silence_are_refused(bart, source):
    long = np.ones((1, 129), np.int32)
    for call in (lambda: bart.encode(long, long), lambda: bart.teacher_force(source, long)):
        with pytest.raises(aa.AttawareError, match="at most 128"):
            call()
    with pytest.raises(aa.AttawareError, match="Lower max_length"):
        bart.init_cache(source, aa.checkpoint_search(bart.generation, max_length=200))
    with pytest.raises(aa.AttawareError, match="The mask has shape"):
        bart.encode(long[:, :9], long[:, :1])


def test_a_saved_predictor_has_a_card_unless_the_user_wrote_one(trained, tmp_path):
    card = tmp_path / "README.md"
    trained.noted(decoding={"beta": 7}).save(tmp_path)
    assert card.read_text().startswith("---\nlibrary_name: attaware-jax")
    assert "| beta | 7 |" in card.read_text()
    assert json.loads((tmp_path / "predictor.json").read_text())["version"] == 2
    card.write_text("Mine.")
    trained.save(tmp_path)
    assert card.read_text() == "Mine."
