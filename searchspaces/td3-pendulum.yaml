# TD3 on Pendulum. A return of about -150 is the best that there is.
algorithm: td3
host: gym:Pendulum-v1
params:
  hidden_size: {pow2: [32, 128]}
  minibatch_size: {pow2: [32, 256]}
  step_size: {loguniform: [1e-4, 1e-2]}
  gamma: {horizon: [10, 200]}
  tau: {loguniform: [0.002, 0.05]}
  action_noise: {uniform: [0.05, 0.4]}
  learning_starts: 1000
samples: 20
seeds: 10
steps: 15000
confirm: {top: 3}
