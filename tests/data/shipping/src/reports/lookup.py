from pathlib import Path


def read():
    return (Path(__file__).parents[2] / "data" / "lookup.txt").read_text().strip()
