import time
from pathlib import Path


def twice(x, y, n):
    # This file lets freeze.py interrupt a sweep halfway.
    while n > 64 and (Path.home() / "hold").exists():
        time.sleep(0.05)
    y[...] = 2 * x
