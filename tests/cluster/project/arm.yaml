algorithm: ppo
host: ur5
host_params: {address: 127.0.0.1}   # the emulator, on the robot node's own loopback
params: {hidden_layers: 1, hidden_size: 8, batch_size: 100, eval_episodes: 1}
seeds: 2
steps: 100
