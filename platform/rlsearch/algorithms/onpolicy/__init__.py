"""What PPO and TRPO share. `training.py` is the loop; `network.py` and the files below it are the arithmetic."""
