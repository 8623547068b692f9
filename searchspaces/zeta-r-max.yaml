# How little should a pair still teach ζ-R-max before it counts as known? Figure 7 of Chartouny et al. (2024).
algorithm: zeta-r-max
host: gridworld
searcher: grid
params:
  m: {grid: [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5, 4.0]}               # known while ζ is below this
  alpha: {grid: [0.01, 0.05, 0.1, 0.3, 0.5, 1.0, 1.5, 2.0, 3.0]}    # how much a pair's noise adds to ζ
seeds: 20
