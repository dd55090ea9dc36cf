"""Flax NNX encoder-decoders, and loading them from transformers checkpoints."""
