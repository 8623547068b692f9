# A whole cluster on one machine, with TensorBoard at http://127.0.0.1:6006. In this folder:
#   docker compose build
#   docker compose up --detach --scale worker=4
#   docker compose exec head platform search ppo                 # or searches/FILE, for one of yours
#   docker compose exec head platform search sim-to-arm --set confirm.host_params.address=127.0.0.1
#   docker compose exec robot platform robot resume              # after a pause
#   docker compose cp head:/work/studies/ppo .
#
# SEARCHES        the folder that the head sees as searches/; by default ../searchspaces
# WORKER_CPUS     the runs that each worker takes at once; 1
# EMULATOR_SPEED  the emulator's speed, in times real time; 1
# PUBLISH_ON      the host's address for Ray's dashboard and job server, port 8265; 127.0.0.1
#
# The head makes the token at its first start, and `docker compose exec head ray get-auth-token` shows it. The token, the
# studies and the arm's pause are in volumes, which `docker compose down` keeps unless it is given --volumes.
name: rlsearch

x-node: &node
  image: rlsearch:0.1.0
  pull_policy: never
  init: true
  restart: unless-stopped
  shm_size: 1gb

x-after-head: &after-head
  head:
    condition: service_healthy

services:
  head:
    <<: *node
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    hostname: head
    # It makes the token at its first start.
    command: rlsearch-node head --listen head --cpus 0 -- --object-store-memory 500000000 --dashboard-host 0.0.0.0
    environment:
      RAY_ADDRESS: head:6379
    ports:
      - ${PUBLISH_ON:-127.0.0.1}:8265:8265
    volumes:
      - token:/home/rlsearch/.ray
      - studies:/work/studies
      - ${SEARCHES:-../searchspaces}:/work/searches:ro
    healthcheck:
      test: ray health-check --address head:6379
      interval: 10s
      start_period: 60s

  worker:
    <<: *node
    command: rlsearch-node worker --head head --cpus ${WORKER_CPUS:-1} -- --object-store-memory 500000000
    depends_on: *after-head
    deploy:
      replicas: 2
    volumes:
      - token:/home/rlsearch/.ray:ro

  robot:
    <<: *node
    hostname: robot
    command: rlsearch-node robot --head head -- --object-store-memory 500000000
    # Real-time priority for the process that commands the arm.
    ulimits:
      rtprio: 10
    depends_on: *after-head
    volumes:
      - token:/home/rlsearch/.ray:ro
      # The pause must outlast the container.
      - arm:/var/tmp/rlsearch-ur5

  # The robot node finds it at 127.0.0.1.
  emulator:
    <<: *node
    command: platform robot emulate --speed ${EMULATOR_SPEED:-1}
    network_mode: service:robot

  tensorboard:
    <<: *node
    command: tensorboard --logdir studies --host 0.0.0.0
    depends_on: [head]
    ports:
      # TensorBoard asks for no token, so PUBLISH_ON leaves it on loopback.
      - 127.0.0.1:6006:6006
    volumes:
      - studies:/work/studies:ro

volumes:
  studies:
  token:
  arm:
