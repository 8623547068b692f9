"""Your own logger: a line of JSON for each finished run."""

import json


def log(run):
    with open("runs.jsonl", "a") as file:  # Beside the search file, wherever the command was typed.
        print(json.dumps({name: run[name] for name in ("config", "seed", "status", "score", "params")}), file=file)
