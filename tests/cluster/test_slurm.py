"""`deploy/slurm.sbatch` under a real Slurm, on two machines of the lab."""

import secrets
import shutil

import pytest

from tests.cluster.lab import HEAD, Lab, finish, until, why_not
from tests.cluster.searches import PROJECT, check, hold, release, wait_until_held
from tests.conftest import ROOT

pytestmark = [pytest.mark.drill, pytest.mark.timeout(900)]

CONFIG = """
ClusterName=lab
SlurmctldHost=head({head})
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=head NodeAddr={head} CPUs=1 RealMemory=4000
NodeName=other NodeAddr={other} CPUs=1 RealMemory=4000
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture(scope="module")
def lab():
    if reason := why_not():
        pytest.skip(reason)
    if missing := [tool for tool in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(tool)]:
        pytest.skip(f"Slurm needs {', '.join(missing)}")
    with Lab() as lab:
        head, other, key = lab["head"], lab["other"], secrets.token_bytes(32)
        lab.variables["SLURM_CONF"] = f"{lab.root}/slurm.conf"
        for machine in (head, other):
            (machine.disk / "slurm.conf").write_text(CONFIG.format(root=lab.root, head=HEAD, other=other.ip))
            (machine.disk / "munge.key").write_bytes(key)
            files = [f"--{kind}-file={lab.root}/munge.{kind}" for kind in ("key", "log", "pid", "seed")]
            machine.run("munged", "--force", f"--socket={lab.root}/munge.socket", *files)
            machine.start("slurmd", "-D")
        head.start("slurmctld", "-D")
        until(lambda: head.sh("sinfo --noheader --format '%D %t' 2>&1; true") == "2 idle\n", 120)
        shutil.copytree(PROJECT, head.home / "project")
        yield lab


def submit(head, out, *flags):
    script = [ROOT / "deploy" / "slurm.sbatch", "project/own.yaml", "--out", out]
    job = head.start("sbatch", "--wait", "--mem", "1000", "--output", f"{out}.log", *flags, *script)
    job.output = (head.home / f"{out}.log").read_text
    return job


def test_on_one_node_a_job_keeps_to_loopback(lab):
    head = lab["head"]
    hold(head)
    job = submit(head, "one", "--nodelist", "head")
    wait_until_held(job, head)
    listeners = [line for line in head.sh("ss -Hltnp").splitlines() if '"slurm' not in line]
    release(head)
    finish(job)
    assert check(head.home / "one", "own") == {"head"}
    assert listeners
    assert [line for line in listeners if "127.0.0.1" not in line.split()[3]] == []
    assert not (head.home / ".ray" / "auth_token").exists()


def test_on_two_nodes_both_get_runs_and_are_given_back(lab):
    head, other = lab["head"], lab["other"]
    hold(head, other)
    job = submit(head, "two", "--nodes", 2)
    wait_until_held(job, head, other)
    release(head, other)
    finish(job)
    assert check(head.home / "two", "own") == {"head", "other"}
    until(lambda: not any("raylet" in machine.sh("ps -e") for machine in (head, other)), 120)
