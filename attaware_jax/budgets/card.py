"""The model card that is saved with a predictor, for the hub to show."""

from pathlib import Path
from typing import Any

from attaware_jax.files import write_atomically

_MARK = "<!-- Written by attaware-jax. Delete this line, and saving again keeps your changes. -->"
_CARD = """---
library_name: attaware-jax
pipeline_tag: summarization
{base_model}tags: [attention-budget]
---
{mark}

# A budget predictor for {name}

It predicts how much cross attention a good summary spends on each source token, for
attention-aware beam search (arXiv 2009.06891). It is no summariser itself, and fits the weights
with the fingerprint `{fingerprint}`.

```python
import attaware_jax as aa

model, tokenizer = aa.load({name!r})
{pooling}predictor = aa.Predictor.load("THIS/REPOSITORY", model{network})
print(aa.Summarizer(model, tokenizer, predictor).summarize(text))
```

| setting or measure | value |
|---|---|
{table}
"""


def write_card(folder: Path, record: dict[str, Any]) -> None:
    """From the predictor's record. A README.md that the user wrote is left alone."""
    path, base = folder / "README.md", record["base_model"]
    if path.exists() and _MARK.encode() not in path.read_bytes():
        return
    training, kind = dict(record["training"]), record["architecture"]["kind"]
    best = training.pop("best", {})
    facts = {"network": kind} | training | record.get("decoding", {})
    facts |= {f"validation {name}": value for name, value in best.items() if name != "split"}
    is_on_the_hub = not Path(base["name"]).expanduser().exists()
    card = _CARD.format(
        base_model=f"base_model: {base['name']}\n" * is_on_the_hub,
        mark=_MARK,
        name=base["name"] if is_on_the_hub else Path(base["name"]).name,
        fingerprint=base["fingerprint"],
        pooling=f"model = model.with_pooling({record.get('pooling')})\n" * ("pooling" in record),
        network=", network=network" * (kind == "custom"),
        table="\n".join(f"| {name} | {_shown(value)} |" for name, value in facts.items()),
    )
    write_atomically(path, card.encode())


def _shown(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
