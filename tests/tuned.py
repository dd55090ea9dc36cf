"""A few steps of fine-tuning, as the manual has them."""

import jax
import optax
from flax import nnx


def fine_tuned(model, tokenizer, pairs, wrt=nnx.Param, steps=2, rate=1e-2):
    documents, references = zip(*pairs, strict=True)
    batch, (targets, is_target) = tokenizer(documents), tokenizer.targets(references)
    model = jax.tree.map(lambda leaf: leaf, model)
    optimizer = nnx.Optimizer(model.network, optax.adam(rate), wrt=wrt)

    def loss(network):
        own = model.replace(network=network)
        logits, _ = own.teacher_force(own.encode(*batch), targets)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, targets)
        return losses.mean(where=is_target > 0)

    @nnx.jit
    def step(network, optimizer):
        optimizer.update(network, nnx.grad(loss, argnums=nnx.DiffState(0, wrt))(network))

    for _ in range(steps):
        step(model.network, optimizer)
    return model
