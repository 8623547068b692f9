# Search on the simulator, which takes minutes, then confirm the best two on the arm: about 8 robot-hours.
# The report shows the gap between the two. The arm's address has no default, so give it:
#
#   platform search sim-to-arm --set confirm.host_params.address=ADDRESS
#
algorithm: ppo
host: ur5-sim
params:
  hidden_layers: {randint: [1, 5]}
  hidden_size: {pow2: [8, 128]}
  batch_size: {pow2: [256, 4096]}
  minibatch_size: {pow2: [32, batch_size]}
  step_size: {loguniform: [1e-4, 1e-2]}
  gamma: {horizon: [10, 300]}
  lam: {horizon: [10, 300]}
  bootstrap_time_limit: false  # as in OpenAI Baselines, which the paper ran
samples: 30
seeds: 10
steps: 75000          # half the paper's, in both stages, so that six runs fit a night
confirm:
  top: 2
  seeds: 3
  host: ur5
  # host_params: {address: ..., restart: true}
