"""A learner for the tests to kill: `python -m tests.robot.learner ADDRESS`. It drives to and fro for ever."""

import sys

from rlsearch_hosts.ur5.driver.env import UR5Arm

if __name__ == "__main__":
    env = UR5Arm(address=sys.argv[1])
    while True:
        env.reset()
        for step in range(100):
            env.step([1, 0] if step % 50 < 25 else [-1, 0])
