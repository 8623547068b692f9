# Table 3 of Lynnerup et al. (2019): the five best TRPO configurations, on the simulated UR5.
algorithm: trpo
host: ur5-sim
seeds: 10
steps: 150000
whole_batches: true   # as in the paper, a run goes on to the end of its last batch, and all of it is scored

# Shared by all five, as in the authors' experiment files, which made their results.
params:
  cg_iters: 10
  cg_damping: 0.1  # their Table 5 says 0.01
  vf_iters: 5      # their Table 5 says 3
  entropy_coef: 0
  bootstrap_time_limit: false  # as in OpenAI Baselines, which the paper ran

configs:
  - name: c1
    hidden_layers: 2
    hidden_size: 64
    batch_size: 4096
    step_size: 0.00472
    gamma: 0.96833
    lam: 0.99874
    max_kl: 0.02437

  - name: c2
    hidden_layers: 1
    hidden_size: 128
    batch_size: 2048
    step_size: 0.00475
    gamma: 0.99924
    lam: 0.99003
    max_kl: 0.01909

  - name: c3
    hidden_layers: 4
    hidden_size: 64
    batch_size: 8192
    step_size: 0.00037
    gamma: 0.97433
    lam: 0.99647
    max_kl: 0.31222

  - name: c4
    hidden_layers: 4
    hidden_size: 128
    batch_size: 4096
    step_size: 0.00036
    gamma: 0.99799
    lam: 0.92958
    max_kl: 0.01952

  - name: c5
    hidden_layers: 4
    hidden_size: 32
    batch_size: 2048
    step_size: 0.00163
    gamma: 0.96801
    lam: 0.96893
    max_kl: 0.00510
