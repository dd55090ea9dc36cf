"""A decoder made of lookup tables, and eq. 16–17 read literally in plain Python."""

import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from attaware_jax.search import beam

END, VOCAB, SOURCE, ROWS = 0, 4, 3, 509


class Toy(struct.PyTreeNode):
    """Each prefix hashes to a row of probabilities and attention. Its cache is that row."""

    probabilities: np.ndarray
    attention: np.ndarray

    @classmethod
    def random(cls, seed):
        random = np.random.RandomState(seed)
        tables = random.dirichlet([2] * VOCAB, ROWS), random.dirichlet([0.4] * SOURCE, ROWS)
        return cls(*(table.astype(np.float32) for table in tables))

    def step(self, cache, tokens, position):
        rows = (cache * VOCAB + tokens) % ROWS
        return jnp.log(self.probabilities[rows]), self.attention[rows], rows

    def reorder(self, cache, parents):
        return jnp.take_along_axis(cache, parents, axis=1)

    @staticmethod
    def row(document, prefix):
        for token in (END, *prefix):
            document = (document * VOCAB + token) % ROWS
        return document


def cache_for(documents, beams):
    return np.repeat(np.int32(documents)[:, None], beams, axis=1)


def make_search(scorer, beams, steps, **plug_ins):
    return beam.Search(beams, steps, END, END, steps, scorer, **plug_ins)


_beam_search = jax.jit(beam.beam_search, static_argnames="source_length")


def run(toy, search, documents=(1,)):
    """For each document, its hypotheses as `(tokens, score)`, best first."""
    found = _beam_search(toy, search, cache_for(documents, search.beams), SOURCE)
    return [listed(jax.tree.map(lambda x, i=i: x[i], found)) for i in range(len(documents))]


def listed(hypotheses):
    rows = zip(*map(np.asarray, hypotheses[:3]), strict=True)
    return [
        (tuple(ids[:size].tolist()), float(score)) for ids, size, score in rows if score > -1e30
    ]


def running_score(toy, document, tokens, budget, beta, gamma):
    """J(T) of eq. 16."""
    total, spent, length = 0.0, np.zeros(SOURCE), sum(budget)
    for t, token in enumerate(tokens, start=1):
        row = toy.row(document, tokens[: t - 1])
        spent = spent + toy.attention[row]
        within = sum(map(min, spent, budget)) / t
        reward = -abs(t - length / math.sqrt(2) - 0.5) / length
        total += math.log(toy.probabilities[row, token]) + beta * (
            math.log(within) + gamma * reward
        )
    return total


def plain_beam_search(score_of, beams, steps):
    """The finished hypotheses as `(tokens, J / T)`, best first, and each step's survivors."""
    live, finished, survivors = [()], [], []
    while live and len(finished) < beams:
        grown = [(*prefix, token) for prefix in live for token in range(VOCAB)]
        best = sorted(grown, key=score_of, reverse=True)[: 2 * beams]
        ended = [tokens for tokens in best if tokens[-1] == END or len(tokens) == steps]
        finished += [tokens for tokens in best[:beams] if tokens in ended]
        live = [tokens for tokens in best if tokens not in ended][:beams]
        survivors.append(set(live))
    scored = [(tokens, score_of(tokens) / len(tokens)) for tokens in finished]
    return sorted(scored, key=lambda pair: -pair[1]), survivors
