import io

import jax
from tqdm import tqdm

from attaware_jax.progress import noting_compilations


def test_the_bar_says_so_only_while_a_program_compiles():
    with tqdm(total=1, file=(shown := io.StringIO())) as bar:
        with noting_compilations(bar):
            jax.jit(lambda x: x + 1)(1)
        *_, during, after = shown.getvalue().split("\r")
        jax.jit(lambda x: x + 2)(1)
        assert shown.getvalue().endswith(after)
    assert "compiling" in during
    assert "compiling" not in after
