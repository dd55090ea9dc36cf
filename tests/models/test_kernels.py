import numpy as np
import pytest

from attaware_jax.models import kernels


@pytest.mark.parametrize("rows", [1, 8, 9, 21, 128, 129])
def test_a_projection_of_any_number_of_rows_equals_numpys(rows):
    x, weight = np.split(np.random.RandomState(0).rand(rows + 5, 7).astype(np.float32), [rows])
    np.testing.assert_allclose(kernels.project(x, weight), x @ weight.T, rtol=1e-5)
