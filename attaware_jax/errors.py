"""The one error and the one warning that the package raises on purpose."""


class AttawareError(ValueError):
    """Something the caller can put right. The message names the cause and the cure."""


class AttawareWarning(UserWarning):
    """The result is there, but may not be what the caller expects."""


def is_out_of_memory(error: BaseException) -> bool:
    """XLA reports it under several exception types, so the message decides."""
    words = ("RESOURCE_EXHAUSTED", "Out of memory")
    return isinstance(error, MemoryError) or any(word in str(error) for word in words)
