# PPO on MuJoCo's Hopper, from Stable-Baselines3's defaults. It needs the extra `mujoco`.
algorithm: ppo
host: gym:Hopper-v5
params:
  preset: sb3
  normalize_observations: true
  normalize_rewards: true
  batch_size: {pow2: [512, 4096]}
  minibatch_size: {pow2: [32, 256]}
  epochs: {choice: [5, 10, 20]}
  step_size: {loguniform: [5e-5, 1e-3]}
  gamma: {horizon: [50, 1000]}
  lam: {horizon: [10, 100]}
  clip: {uniform: [0.1, 0.3]}
  log_std_init: {uniform: [-2, 0]}
samples: 20
seeds: 10
race: true      # a run takes over a minute, so drop the losers early
steps: 1000000
confirm: {top: 3}
