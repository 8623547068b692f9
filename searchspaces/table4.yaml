# Table 4 of Lynnerup et al. (2019): the five best PPO configurations, on the simulated UR5.
algorithm: ppo
host: ur5-sim
seeds: 10
steps: 150000
whole_batches: true   # as in the paper, a run goes on to the end of its last batch, and all of it is scored

# Shared by all five, as in the paper's Table 5 and the authors' experiment files.
params:
  clip: 0.2
  epochs: 10
  adam_epsilon: 1e-5
  entropy_coef: 0
  bootstrap_time_limit: false  # as in OpenAI Baselines, which the paper ran
  schedule: constant

configs:
  - name: c1
    hidden_layers: 3
    hidden_size: 64
    batch_size: 512
    step_size: 0.00005
    gamma: 0.96836
    lam: 0.99944
    minibatch_size: 16

  - name: c2
    hidden_layers: 1
    hidden_size: 16
    batch_size: 256
    step_size: 0.00050
    gamma: 0.99926
    lam: 0.98226
    minibatch_size: 64

  - name: c3
    hidden_layers: 1
    hidden_size: 2048
    batch_size: 512
    step_size: 0.00011
    gamma: 0.99402
    lam: 0.90185
    minibatch_size: 8

  - name: c4
    hidden_layers: 4
    hidden_size: 32
    batch_size: 2048
    step_size: 0.00163
    gamma: 0.96801
    lam: 0.96893
    minibatch_size: 1024

  - name: c5
    hidden_layers: 1
    hidden_size: 128
    batch_size: 2048
    step_size: 0.00280
    gamma: 0.99924
    lam: 0.99003
    minibatch_size: 32
