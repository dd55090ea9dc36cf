"""The `attaware` command."""
