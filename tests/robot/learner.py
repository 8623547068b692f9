"""A learner for the tests to kill: `python -m tests.robot.learner ADDRESS INTERFACE`. It drives out and home again."""

import sys

from rlsearch_hosts.ur5.driver.env import UR5Arm

if __name__ == "__main__":
    env = UR5Arm(address=sys.argv[1], interface=sys.argv[2])
    while True:
        env.reset()
        for _ in range(25):
            env.step([1, 0])
