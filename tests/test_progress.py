from itertools import count

from attaware_jax.progress import progress_bar


def test_a_log_gets_a_line_every_half_minute(capsys, monkeypatch):
    seconds = count()
    monkeypatch.setattr("tqdm.std.time", lambda: next(seconds))
    list(progress_bar(range(100)))
    assert 3 <= capsys.readouterr().err.count("/100") <= 6
