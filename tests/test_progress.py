import io
from itertools import count

import jax
from tqdm import tqdm

from attaware_jax.progress import noting_compilations, progress_bar


def test_a_log_gets_a_line_every_half_minute(capsys, monkeypatch):
    seconds = count()
    monkeypatch.setattr("tqdm.std.time", lambda: next(seconds))
    list(progress_bar(range(100)))
    assert 3 <= capsys.readouterr().err.count("/100") <= 6


def test_the_bar_says_so_only_while_a_program_compiles():
    with tqdm(total=1, file=(shown := io.StringIO())) as bar:
        with noting_compilations(bar):
            jax.jit(lambda x: x + 1)(1)
        *_, during, after = shown.getvalue().split("\r")
        jax.jit(lambda x: x + 2)(1)
        assert shown.getvalue().endswith(after)
    assert "compiling" in during
    assert "compiling" not in after
