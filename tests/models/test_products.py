import jax
import jax.numpy as jnp
import numpy as np
import pytest

from attaware_jax.models import products


@pytest.mark.parametrize("rows", [1, 8, 9, 21, 128, 129])
def test_a_projection_of_any_number_of_rows_equals_numpys(rows):
    x, weight = np.split(np.random.RandomState(0).rand(rows + 5, 7).astype(np.float32), [rows])
    np.testing.assert_allclose(products.project(x, weight), x @ weight.T, rtol=1e-5)


@pytest.mark.parametrize("live", [0, 1, 16, 17, 33, 48])
def test_skipping_rows_leaves_the_live_ones_as_they_were(live):
    random = np.random.RandomState(live)
    x, weight = np.split(random.randn(48 + 512, 512).astype(np.float32), [48])
    is_live, project = random.permutation(48) < live, jax.jit(products.project)
    found = np.array(project(x, weight, products.LiveRows.of(is_live)))
    np.testing.assert_allclose(found[is_live], (x @ weight.T)[is_live], atol=1e-3)
    if jax.default_backend() == "cpu":
        assert found.any(axis=1).sum() == max(-(-live // 16), 1) * 16


@pytest.mark.parametrize("rows", [1, 21, 129])
@pytest.mark.parametrize("dtype", [jnp.int8, jnp.uint8, jnp.float32])
def test_every_type_for_int8_weights_gives_the_exact_sums(rows, dtype):
    values = np.random.RandomState(0).randint(-127, 128, (rows + 5, 64))
    x, weight = jnp.split(jnp.array(values, jnp.int8), [rows])
    stored = products.store_integers(weight, dtype)
    np.testing.assert_array_equal(products.read_integers(stored), values[rows:])
    found = jax.jit(products.project)(x, stored)
    np.testing.assert_array_equal(found, values[:rows] @ values[rows:].T)


@pytest.mark.parametrize("rows", [32, 256])
@pytest.mark.parametrize("dtype", [jnp.int8, jnp.uint8])
def test_integer_products_reach_xlas_cpu_kernel(rows, dtype):
    with jax.default_device(jax.devices("cpu")[0]):
        x, weight = jnp.ones((rows, 1024), jnp.int8), jnp.ones((1024, 1024), dtype)
        assert "__ynn_fusion" in jax.jit(products.project).lower(x, weight).compile().as_text()


@pytest.mark.parametrize(
    ("seconds", "chosen"),
    [
        ({"int8": 4, "uint8": 1, "float32": 4}, jnp.uint8),
        ({"int8": 4, "uint8": 3, "float32": 3}, jnp.int8),
        ({"int8": 4, "uint8": 4, "float32": 2}, jnp.float32),
    ],
)
def test_the_clock_chooses_another_type_only_if_it_is_clearly_faster(monkeypatch, seconds, chosen):
    # Each product returns the time that it is to have taken.
    monkeypatch.setattr(products, "project", lambda _, weight: seconds[weight.dtype.name])
    monkeypatch.setattr(products.timeit, "repeat", lambda run, **_: [int(run())])
    assert products.fastest_integer_type.__wrapped__(jax.devices("cpu")[0]) == chosen
