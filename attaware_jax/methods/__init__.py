"""The named ways to decode, and the engine that runs them."""
