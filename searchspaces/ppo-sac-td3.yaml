# PPO, SAC and TD3, each tuned on the same budget for three tasks at once, then compared on fresh seeds.
algorithms:
  ppo:
    params:
      preset: sb3
      batch_size: {pow2: [128, 1024]}
      minibatch_size: 64
      step_size: {loguniform: [1e-4, 1e-2]}
      gamma: {horizon: [10, 200]}
  sac:
    params:
      hidden_size: 64
      minibatch_size: 64
      tau: {loguniform: [0.002, 0.05]}
      step_size: {loguniform: [1e-4, 1e-2]}
      gamma: {horizon: [10, 200]}
  td3:
    params:
      hidden_size: 64
      minibatch_size: 64
      action_noise: {uniform: [0.05, 0.8]}
      step_size: {loguniform: [1e-4, 1e-2]}
      gamma: {horizon: [10, 200]}
tasks:
  - {name: pendulum, host: "gym:Pendulum-v1"}
  - {name: mountain-car, host: "gym:MountainCarContinuous-v0"}
  - {name: reacher, host: ur5-sim}
steps: 20000
objective: final_return
samples: 10
seeds: 3
margin: 0.05
decide: {max_seeds: 30}
