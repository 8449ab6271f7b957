import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def rare_collections() -> Iterator[None]:
    """A plan is a million objects that all stay alive, which Python would keep searching for cycles."""
    usual = gc.get_threshold()
    gc.set_threshold(10_000, 10, 10_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
