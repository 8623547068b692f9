algorithm: swing:train
host: ur5
host_params: {address: 127.0.0.1}   # the emulator, on the robot node's own loopback
seeds: 1
