import threading

from attaware_jax.prefetch import prefetch


def test_closing_waits_for_no_work():
    may_end, ended = threading.Event(), []

    def work(item):
        if item:
            started.set()
            may_end.wait(10)
            ended.append(item)
        return item

    started, results = threading.Event(), prefetch(work, [0, 1])
    assert next(results) == 0
    started.wait(10)
    results.close()
    assert not ended
    may_end.set()
