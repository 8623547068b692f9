algorithm: ppo
host: ur5-sim
params: {bootstrap_time_limit: false, hidden_layers: 1, hidden_size: 8, batch_size: 512, step_size: {loguniform: [1e-4, 1e-2]}}
configs: [{name: reckless, step_size: 1e30}]
samples: 2
seeds: 2
steps: 2000
confirm: {top: 1, seeds: 2}
