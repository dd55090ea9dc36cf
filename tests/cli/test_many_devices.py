"""Simulated devices, and real processes on loopback, against one device."""

import os
import socket

import numpy as np
import pytest
from safetensors.numpy import load_file

pytestmark = pytest.mark.slow


def finish(*processes):
    for process in processes:
        errors = process.communicate(timeout=240)[1]
        assert process.returncode == 0, errors


@pytest.fixture(params=["three devices", "two processes"])
def run_spread(request, start):
    def run(*arguments):
        if request.param == "three devices":
            return finish(start(*arguments, env=os.environ | {"JAX_NUM_CPU_DEVICES": "3"}))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        flags = ["--coordinator", address, "--processes", 2, "--process-id"]
        return finish(*[start(*arguments, *flags, index) for index in range(2)])

    return run


def test_decoding(run_spread, summarize, tiny, table, tmp_path):
    path = table(41)
    run_spread("summarize", path, *tiny, "-o", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == summarize(path).out


def test_sampling_and_steering_on_several_devices(start, summarize, tiny, table, tmp_path):
    flags = [table(7), "--method", "consensus", "--samples", 2, "--length", 14, "--ban", "k"]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2"}
    finish(start("summarize", *flags, *tiny, "-o", tmp_path / "out.jsonl", env=environment))
    assert (tmp_path / "out.jsonl").read_text() == summarize(*flags).out


def test_training(run_spread, attaware, model, table, tmp_path):
    command = ["train", table(20), "--model", model, "--precision", "float32", "--epochs", 2]
    run_spread(*command, "--cache", tmp_path / "targets", "-o", tmp_path / "spread")
    result = attaware(*command, "-o", tmp_path / "single")
    assert "Saved step 6" in result.out
    single, spread = (
        load_file(tmp_path / name / "predictor.safetensors") for name in ("single", "spread")
    )
    # The last cue is the same for all tokens, so softmax ignores it and its gradient is rounding.
    for weights in (single, spread):
        weights["share.kernel"] = weights["share.kernel"][:-1]
    for name, weights in single.items():
        np.testing.assert_allclose(spread[name], weights, atol=2e-4, rtol=1e-3, err_msg=name)

    # Their checkpoint restores on one device.
    assert attaware(*command, "-o", tmp_path / "spread").out.startswith("Saved step 6")
