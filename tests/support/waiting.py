import time

# Enough for a server to start while every core is busy.
PATIENCE = 50


def until(condition, seconds=PATIENCE):
    """Wait for a condition and give its value. Generous, because only a failing test waits this long."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition.__code__}"
        time.sleep(0.01)
    return value


def reached(gate):
    assert gate.reached.wait(PATIENCE), "the model's stream never reached the gate"
