algorithm: ppo
host: ur5-sim
params: {step_size: {loguniform: [1.0e-4, 1.0e-2]}, hidden_layers: 1, hidden_size: 16, batch_size: 1000}
samples: 6
seeds: 6
steps: 40000
