# RLlib's SAC on Gymnasium's pendulum. It needs the extra `rllib`.
algorithm: rllib:SAC
host: gym:Pendulum-v1
params:
  actor_lr: {loguniform: [3e-4, 3e-3]}
  critic_lr: {loguniform: [1e-3, 1e-2]}
  train_batch_size: 64
  num_steps_sampled_before_learning_starts: 500
  model: {fcnet_hiddens: [64, 64], fcnet_activation: relu, fusionnet_hiddens: [64], fusionnet_activation: relu}
  replay_buffer_config:
    alpha: {uniform: [0.2, 0.8]}
samples: 4
seeds: 3
steps: 10000
