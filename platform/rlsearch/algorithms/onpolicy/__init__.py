"""What PPO and TRPO share. `agent.py` is the loop, and `rollout.py` collects its steps."""
