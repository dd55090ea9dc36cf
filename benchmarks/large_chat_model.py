"""What XLA makes of a chat model in the shapes of Llama 3.1 8B, for a card that is absent.

pip install "jax[cuda13]==0.11.2"
JAX_PLATFORMS=cpu python -m benchmarks.large_chat_model
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util

import attaware_jax as aa
from attaware_jax import scheduler
from benchmarks.cards import CARDS, Card
from benchmarks.compile import Report, loops, report
from benchmarks.processes import print_header, print_row
from tests import random_chat

EIGHT_BILLION = {
    "vocab_size": 128_256,
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "max_position_embeddings": 131_072,
}


def shapes_only(card: Card, window: int | None = None, **changes: Any) -> aa.Model:
    """Each weight is one number, broadcast, so the model takes no memory here."""
    with tempfile.TemporaryDirectory() as scratch:
        path = random_chat.write(Path(scratch), "llama3") / "config.json"
        config = json.loads(path.read_text()) | EIGHT_BILLION | changes
        path.write_text(json.dumps(config))
        weights = {
            name: np.broadcast_to(np.float32(1), shape)
            for name, shape in random_chat.shapes(config).items()
        }
        params = traverse_util.unflatten_dict(weights, sep=".")
        return aa.load(scratch, params=params, devices=card.devices(1), window=window)[0]


def main(card: str = "h100", windows: tuple[int, ...] = (2048,)) -> None:
    memory = CARDS[card].memory
    print(f"JAX takes {memory / 2**30:.1f} GiB of the card.")
    print_header("window", "batch", *Report._fields)
    for window in windows:
        model = shapes_only(CARDS[card], window)
        model = model.with_pooling([(layer, 0) for layer in range(8, 24)])  # As many as are chosen.
        search = loops(model)["search"]
        size = scheduler.default_batch_size(model, [search], memory)
        print_row(window, size, *report(model, search, size))


if __name__ == "__main__":
    import tyro

    tyro.cli(main, description=__doc__)
