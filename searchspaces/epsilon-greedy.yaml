# How often should a model-based agent act at random? Figure 7 of Chartouny et al. (2024).
# The two measures disagree here: add `objective: agent_policy_error` to rank by what the agent does.
algorithm: epsilon-greedy
host: gridworld
searcher: grid
params:
  epsilon: {grid: [0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9]}
seeds: 20
