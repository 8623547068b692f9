algorithms:
  function: {algorithm: "learner:train", params: {gain: {uniform: [-1, 1]}, sleep: 0.4}}
  script:
    command: python script.py {gain} {seed} {host_params.delay}
    params: {gain: {uniform: [-1, 1]}}
tasks:
  - {name: prompt, host: ur5-sim, host_params: {delay: 0.04}}
  - {name: late, host: ur5-sim, host_params: {delay: 0.2}}
searcher: adaptive
budget: 40
seeds: 4
steps: 100
