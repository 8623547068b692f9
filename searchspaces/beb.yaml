# How large a bonus should BEB give to pairs that it has seldom tried? Figure 7 of Chartouny et al. (2024).
algorithm: beb
host: gridworld
searcher: grid
params:
  beta: {grid: [0.1, 1, 2, 3, 4, 5, 10, 15, 20, 25]}
  prior_weight: 2   # the true transitions, worth two visits. For Figure 10: {grid: [0.1, 1, 3, 5, 10, 15, 20, 25]}
seeds: 20
