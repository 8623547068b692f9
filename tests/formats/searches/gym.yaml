algorithm: ppo
host: gym:CartPole-v1
params: {bootstrap_time_limit: false, hidden_layers: 1, hidden_size: 8, batch_size: 256, step_size: {grid: [0.001, 0.01]}}
seeds: 2
steps: 600
