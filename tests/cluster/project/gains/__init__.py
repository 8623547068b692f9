from pathlib import Path


def scale():
    return float(Path("gains/scale.txt").read_text())
