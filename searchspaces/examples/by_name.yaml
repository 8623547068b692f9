# The algorithm, the environment and the logger of this folder, each named as module:function.
algorithm: sb3_ppo:train
host: custom_env:make_env
host_params: {friction: 0.2}
loggers: [json_logger:log]
params:
  learning_rate: {loguniform: [1e-4, 1e-2]}
  n_steps: 256
  policy_kwargs:
    net_arch: {choice: [[32], [64, 64]]}
samples: 4
seeds: 3
steps: 5000
