algorithm: trpo
host: ur5-sim
params: {bootstrap_time_limit: false, hidden_layers: 1, hidden_size: 8, batch_size: 500, max_kl: {grid: [0.01, 0.05]}}
seeds: 2
steps: 2000
