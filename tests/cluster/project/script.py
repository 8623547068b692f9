"""A user's training script, which knows nothing of the search."""

import random
import sys
import time

gain, seed, delay = float(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])
noise = random.Random(seed)
for step in range(10, 101, 10):
    time.sleep(0.04)
    print(f"step={step} score={step * (1 - delay - (gain - 0.3) ** 2) + noise.gauss(0, 5)}")
