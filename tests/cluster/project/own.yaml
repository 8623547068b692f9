algorithm: learner:train
host: ur5-sim
params:
  gain: {uniform: [-1, 1]}
samples: 4
seeds: 3
steps: 100
