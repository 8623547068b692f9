# DQN on CartPole, where a return of 500 is the best that there is.
algorithm: dqn
host: gym:CartPole-v1
params:
  hidden_size: {pow2: [32, 128]}
  minibatch_size: {pow2: [32, 128]}
  step_size: {loguniform: [1e-4, 5e-3]}
  gamma: {horizon: [50, 500]}
  train_every: {pow2: [1, 8]}
  target_every: {pow2: [32, 2048]}
  exploration_fraction: {uniform: [0.05, 0.4]}
  final_epsilon: {loguniform: [0.01, 0.1]}
  double: {choice: [false, true]}
  learning_starts: 1000
samples: 30
seeds: 10
steps: 50000
confirm: {top: 3}
