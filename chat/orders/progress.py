from collections.abc import Callable

# Told the stage's name and how much of it is done, from 0 to 1.
Progress = Callable[[str, float], None]

REPORT_EVERY = 1000  # rows


def silent(stage: str, done: float) -> None:
    pass
