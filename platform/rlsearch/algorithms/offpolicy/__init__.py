"""What SAC, TD3 and DQN share. `agent.py` is the run as Python sees it, and `loop.py` as their kernels do."""
