algorithm: epsilon-greedy
host: gridworld
params:
  epsilon: {grid: [0.01, 0.05, 0.1, 0.2, 0.4]}
seeds: 60
