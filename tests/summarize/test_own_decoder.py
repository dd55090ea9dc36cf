import json
import subprocess
import sys

import jax.numpy as jnp
import pytest

from attaware_jax import AttawareError, Model, Summarizer
from attaware_jax.cli.main import run
from attaware_jax.search import PlugIn

pytestmark = pytest.mark.filterwarnings("ignore::attaware_jax.AttawareWarning")

TEXTS = ["The ferry is late.", "Fog fell on the harbour at dawn.", "It shuts."]


class Same(PlugIn):
    model: Model

    def init_cache(self, source, search):
        return {"inner": self.model.init_cache(source, search)}

    def step(self, cache, tokens, position):
        logits, attention, inner = self.model.step(cache["inner"], tokens, position)
        return self.changed(logits), attention, {"inner": inner}

    def changed(self, logits):
        return logits


class WithoutLetters(Same):
    def changed(self, logits):
        return jnp.where(jnp.arange(logits.shape[-1]) < 60, logits, -1e9)


class Blind(Same):
    def step(self, cache, tokens, position):
        return super().step(cache, tokens, position)[::2]


def wrapped(summarizer, decoder):
    return Summarizer(summarizer.model, summarizer.tokenizer, summarizer.predictor, decoder=decoder)


def test_a_wrapper_takes_every_step(summarizer):
    # As many beams as heads, so that gathering the inner cache's arrays would shuffle its heads.
    systems = {"beam": {"method": "beam", "beams": summarizer.model.config.decoder.heads}}
    found = {
        decoder: [
            s.tokens
            for s in wrapped(summarizer, decoder).compare(TEXTS, systems, batch_size=2)["beam"]
        ]
        for decoder in (None, Same, WithoutLetters)
    }
    assert found[Same] == found[None]
    assert max(map(max, found[WithoutLetters])) < 60 <= max(map(max, found[None]))


def test_a_wrong_wrapper_is_told_why(summarizer):
    with pytest.raises(AttawareError, match="PlugIn with the methods"):
        wrapped(summarizer, lambda model: object()).summarize(TEXTS[0])
    with pytest.raises(AttawareError, match="return attention"):
        wrapped(summarizer, Blind).summarize(TEXTS[0])


@pytest.mark.slow
def test_in_a_file_run(model, summarizer, tmp_path, capsys):
    (source := tmp_path / "in.jsonl").write_text(json.dumps({"text": TEXTS[0]}))
    command = ["summarize", str(source), "--model", str(model), "--method", "beam"]
    command += ["-o", str(tmp_path / "out.jsonl")]
    assert run([*command, "--decoder", f"{__name__}:WithoutLetters"]) == 0
    expected = wrapped(summarizer, WithoutLetters).summarize(TEXTS[0], method="beam")
    assert json.loads((tmp_path / "out.jsonl").read_text())["summary"] == expected.text
    assert run(command) == 1
    assert "decoder was" in capsys.readouterr().err


def test_forced_words_in_diverse_beams(summarizer):
    options = {"force_words": ["fog", "QZ"], "num_beam_groups": 2, "max_length": 30}
    for summary in summarizer.summarize(TEXTS[:2], **options):
        assert all("fog" in each.text and "QZ" in each.text for each in summary.hypotheses)
        assert summary.settings["diversity_penalty"] == 1
    for wrong, message in (
        ({"ban": "fog"}, "banned word"),
        ({"max_length": 6}, "raise max_length"),
        ({"num_beam_groups": 3}, "equal groups"),
        ({"method": "sample", "num_beam_groups": None}, "needs a beam search"),
    ):
        with pytest.raises(AttawareError, match=message):
            summarizer.summarize(TEXTS[0], **options | wrong)


MAPPING = """
import sys, datasets, multiprocess, attaware_jax as aa

def summarize(batch, summarizer):
    return {"summary": [each.text for each in summarizer.summarize(batch, method="beam", beams=1)]}

if __name__ == "__main__":
    loaded = aa.Summarizer.from_pretrained(sys.argv[1])
    rows = datasets.Dataset.from_dict({"text": ["The ferry is late.", "It shuts."]})
    for each in (loaded, aa.Summarizer(loaded.model, loaded.tokenizer)):
        try:
            rows.map(summarize, batched=True, num_proc=2, fn_kwargs={"summarizer": each})
        except aa.AttawareError as error:
            print(error)
    multiprocess.set_start_method("spawn", force=True)
    found = rows.map(summarize, batched=True, num_proc=2, fn_kwargs={"summarizer": each})
    print(found[:]["summary"] == summarize(rows[:], loaded)["summary"])
"""


@pytest.mark.slow
def test_mapping_a_data_set_in_several_processes(model, tmp_path):
    (script := tmp_path / "mapping.py").write_text(MAPPING)
    done = subprocess.run(
        [sys.executable, script, model], capture_output=True, text=True, timeout=300
    )
    assert done.stdout.count("would hang") == 2, done.stderr
    assert done.stdout.endswith("True\n"), done.stderr
