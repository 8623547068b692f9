# A whole cluster on one machine. See docs/docker.md.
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
