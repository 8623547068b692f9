# How many visits should R-max pay a pair before it trusts its model? Figure 7 of Chartouny et al. (2024).
algorithm: r-max
host: gridworld
searcher: grid
params:
  m: {grid: [1, 5, 10, 15, 20, 25, 30, 35, 40]}
  m_uncertain: {grid: [1, 5, 10, 15, 20, 25, 30, 35, 40]}   # in the four states whose moves are uncertain
seeds: 20
