#!/usr/bin/env bash
# Runs one search on a Ray cluster that lasts as long as the job. With rlsearch's environment activated:
#   sbatch --nodes 4 --cpus-per-task 32 deploy/slurm.sbatch ppo --out studies/ppo
#SBATCH --job-name=rlsearch
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# The token lives in this job's environment, and nowhere on disk.
RAY_AUTH_TOKEN=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token

# Another job may share these machines, so this one has ports and a folder of its own.
port=$((20000 + SLURM_JOB_ID % 10000))
RAY_TMPDIR=$(mktemp -d /tmp/ray-XXXXXX)
export RAY_TMPDIR
flags=(--cpus "${SLURM_CPUS_PER_TASK:-$SLURM_CPUS_ON_NODE}" -- --min-worker-port 0 --max-worker-port 0)
flags+=(--dashboard-agent-listen-port 0)
if [[ -n ${SLURM_MEM_PER_NODE:-} ]]; then
    flags+=(--object-store-memory $((SLURM_MEM_PER_NODE * 2 ** 20 / 10 + 80 * 2 ** 20)))
fi

# A job on one machine keeps to loopback.
host=127.0.0.1
if ((SLURM_JOB_NUM_NODES > 1)); then
    host=$(scontrol show node "$SLURMD_NODENAME" | grep -oP 'NodeAddr=\K\S+')
    host=$(getent ahostsv4 "$host" | awk 'NR == 1 { print $1 }')
fi

nodes=()
trap 'kill "${nodes[@]}" 2>/dev/null || true; wait; rm -rf "$RAY_TMPDIR"' EXIT
rlsearch-node head --listen "$host" --port "$port" "${flags[@]}" --include-dashboard false \
    --ray-client-server-port $((port + 10000)) >/dev/null &
nodes+=($!)
until [[ -s $RAY_TMPDIR/ray/ray_current_cluster ]]; do
    kill -0 "${nodes[0]}"
    sleep 1
done

if ((SLURM_JOB_NUM_NODES > 1)); then
    others=$((SLURM_JOB_NUM_NODES - 1))
    srun --nodes "$others" --ntasks "$others" --exclude "$SLURMD_NODENAME" --no-kill --kill-on-bad-exit=0 \
        --cpus-per-task "${SLURM_CPUS_PER_TASK:-1}" rlsearch-node worker --head "$host:$port" "${flags[@]}" >/dev/null &
    nodes+=($!)
fi

platform search "$@" --address "$host:$port"
