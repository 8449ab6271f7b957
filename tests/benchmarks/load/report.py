class Report:
    """Prints each figure beside its upper limit, and remembers whether any was missed."""

    missed = False

    def add(self, label, value, unit, limit=None):
        over = limit is not None and value > limit
        verdict = "" if limit is None else f"  (at most {limit}{', MISSED' * over})"
        print(f"{label:66} {value:8.2f} {unit}{verdict}", flush=True)
        self.missed |= over
