# RLlib's PPO on the simulated arm. It needs the extra `rllib`.
algorithm: rllib:PPO
host: ur5-sim
params:
  lr: {loguniform: [1e-4, 3e-3]}
  gamma: {horizon: [10, 100]}
  lambda_: 0.95
  train_batch_size: 1000
  num_epochs: 10
  normalize_observations: true
  model:
    fcnet_hiddens: {choice: [[32, 32], [64, 64]]}
    fcnet_activation: {choice: [tanh, relu]}
    free_log_std: true
samples: 6
seeds: 3
steps: 30000
