import functools
import os
import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from hypothesis import settings

from attaware_jax import Predictor, Summarizer, load
from attaware_jax.models.judge import Judge
from tests import random_bart, random_chat
from tests.hub import hub  # noqa: F401
from tests.numpy_bart import NumpyBart

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=50)
settings.register_profile("fuzz", deadline=None, database=None, max_examples=5000)
settings.load_profile("quick")


# Tiny models spend their time compiling. The variables reach subprocesses.
if os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1") == "1":
    jax.config.update("jax_disable_most_optimizations", True)
    flags = ["--xla_cpu_parallel_codegen_split_count=1", "--xla_llvm_disable_expensive_passes=true"]
    if jax.__version_info__ < (0, 11):  # Later ones have only the emitters that compile slowly.
        flags.append("--xla_cpu_use_fusion_emitters=false")
    os.environ.setdefault("XLA_FLAGS", " ".join(flags))
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's idle threads spin, and starve others.
os.environ.setdefault("MPLBACKEND", "agg")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Processes share one GPU.


def pytest_collection_modifyitems(items):
    if jax.default_backend() != "gpu" and "ATTAWARE_REHEARSE" not in os.environ:
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs a GPU"))


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """Workers and subprocesses share compiled programs, and never touch the user's cache."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ATTAWARE_CACHE", str(shared / "cache"))
        jax.config.update("jax_compilation_cache_dir", str(shared / "cache" / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        yield


@pytest.fixture(autouse=True)
def _no_judge_to_download(request, monkeypatch):
    """The stand-in says yes if a passage has the last word of the question or the sentence."""

    @functools.wraps(Judge.logits)
    def logits(self, prompts, answers):
        between = r"\nQuery: |\W*\nDoes the|\nBased on .*? that \"|\W*\n\nOPTIONS"
        parts = (re.split(between, each) for each in prompts)
        found = [query.rsplit(" ")[-1].lower() in text.lower() for text, query, *_ in parts]
        return np.outer(np.where(found, 9.0, -9.0), np.eye(len(answers))[0])

    if not any(request.node.get_closest_marker(each) for each in ("real_weights", "peers")):
        monkeypatch.setattr(Judge, "logits", logits)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return random_bart.write(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    return random_bart.write(tmp_path_factory.mktemp("other_model"), seed=1)


@pytest.fixture(scope="session")
def chat_model(tmp_path_factory):
    return random_chat.write(tmp_path_factory.mktemp("chat_model"))


@pytest.fixture(scope="session")
def loaded(model):
    return load(model, precision="float32")


@pytest.fixture(scope="session")
def bart(loaded):
    return loaded[0]


@pytest.fixture(scope="session")
def tokenizer(loaded):
    return loaded[1]


@pytest.fixture(scope="session")
def numpy_bart(model):
    return NumpyBart(model)


@pytest.fixture(scope="session")
def predictor(tmp_path_factory):
    """Trained for `model` on `texts.pairs(18)`."""
    stored = Path(__file__).parent / "stored" / "version-1" / "small"
    return shutil.copytree(stored, tmp_path_factory.mktemp("predictor") / "small")


@pytest.fixture(scope="session")
def ranking(loaded):
    """With a predictor that has word rates."""
    stored = Path(__file__).parent / "stored" / "release-0.2" / "ranking"
    return Summarizer(*loaded, Predictor.load(stored))


@pytest.fixture(scope="session")
def summarizer(model, predictor):
    return Summarizer.from_pretrained(model, predictor=predictor, precision="float32")


@pytest.fixture(scope="session")
def terse(tmp_path_factory, predictor):
    """Would end at every step, so the length asked for is all that holds it."""
    folder = random_bart.write(tmp_path_factory.mktemp("terse"), end_bias=20)
    options = {"predictor": predictor, "allow_other_model": True, "precision": "float32"}
    return Summarizer.from_pretrained(folder, **options)


@pytest.fixture
def compilations():
    """A list that grows by one for each program that is traced and lowered."""
    seen, is_listening = [], True

    def listen(event, *_, **details):
        if is_listening and event.endswith("jaxpr_to_mlir_module_duration"):
            seen.append(details.get("fun_name"))

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield seen
    is_listening = False
