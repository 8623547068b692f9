# How large a bonus should ζ-EB give for learning progress? Figure 7 of Chartouny et al. (2024).
# The two measures disagree here: add `objective: agent_policy_error` to rank by what the agent does.
algorithm: zeta-eb
host: gridworld
searcher: grid
params:
  beta: {grid: [0.1, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19]}            # the size of the bonus
  alpha: {grid: [0.01, 0.05, 0.1, 0.3, 0.5, 1.0, 1.5, 2.0, 3.0]}    # how much a pair's noise adds to ζ
seeds: 20
