"""Runs the named benchmarks, or all, each in a process of its own. Fails if any misses a target."""

import subprocess
import sys
import tempfile

NAMES = [
    *("streams", "replies", "memory", "order_lookup", "workers"),
    *("help_search", "import_orders", "order_pages", "back_office", "privacy"),
]


def passes(name):
    print(f"\n== {name}", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        arguments = [folder] if name == "back_office" else []
        return subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *arguments]).returncode == 0


if __name__ == "__main__":
    missed = [name for name in sys.argv[1:] or NAMES if not passes(name)]
    sys.exit(f"Failed or missed a target: {', '.join(missed)}" if missed else 0)
