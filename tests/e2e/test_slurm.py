"""Against Debian's own Slurm: a cluster of one node, in a network namespace."""

import os
import socket
import subprocess
from pathlib import Path

import pytest
from fleet import Daemon, Fleet, finish, scenarios
from harness import KSWEEP, kernel, wait_until
from network import Network

pytestmark = pytest.mark.full

SETTINGS = """
    ClusterName=test
    SlurmctldHost={host}(127.0.0.1)
    AuthInfo=socket={folder}/munge.socket
    StateSaveLocation={folder}/saved
    SlurmdSpoolDir={folder}/spool
    SlurmctldPidFile={folder}/slurmctld.pid
    SlurmdPidFile={folder}/slurmd.pid
    ProctrackType=proctrack/linuxproc
    TaskPlugin=task/none
    SelectType=select/cons_tres
    SelectTypeParameters=CR_CPU
    SlurmdParameters=config_overrides
    SchedulerParameters=batch_sched_delay=0,sched_interval=1
    NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4
    PartitionName=main Nodes=node Default=YES
    PartitionName=closed Nodes=node State=DOWN
"""


class Cluster(Fleet):
    def start_slurm(self):
        folder = self.folder / "slurm"
        settings = SETTINGS.format(host=socket.gethostname().partition(".")[0], folder=folder)
        self.project.environment["SLURM_CONF"] = str(self.project.write("slurm/slurm.conf", settings))
        self.project.write("slurm/munge.key", os.urandom(64)).chmod(0o600)
        places = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={folder}/munge.{suffix}" for option, suffix in places.items()]
        Daemon(self, "munged", ["/usr/sbin/munged", "--foreground", "--force", *options])
        wait_until((folder / "munge.socket").exists)
        Daemon(self, "slurmctld", ["/usr/sbin/slurmctld", "-D"])
        Daemon(self, "slurmd", ["/usr/sbin/slurmd", "-D", "-N", "node"])
        wait_until(lambda: "idle" in self.slurm("sinfo"))

    def slurm(self, *command):
        return finish(self.spawn("coordinator", command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)).stdout

    def jobs(self, states="all"):
        return self.slurm("squeue", "--noheader", f"--states={states}", "--format=%i").split()

    def pool(self, *arguments):
        command = [KSWEEP, "slurm", "--state", self.project.state, "--interval=300ms", "--idle=2s", *arguments]
        pool = Daemon(self, "pool", command)
        wait_until(lambda: "keeping" in pool.log)
        return pool


@pytest.fixture
def cluster(project):
    network = Network({"node": "10.7.0.1"})
    cluster = Cluster(project, lambda host: network.enter("node"))
    try:
        cluster.start_slurm()
        cluster.serve()
        yield cluster
    finally:
        cluster.slurm("scancel", "--me", "--full", "--signal=KILL")
        cluster.close()
        network.close()


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield path.read_text(errors="ignore")
        except OSError:
            continue


def test_workers_come_while_work_waits_and_leave_when_idle(project, cluster):
    pool = cluster.pool("--max", "2", "--label", "pool=it's")
    project.describe(cluster.gated_kernel(), scenarios=scenarios(8))
    cluster.submit("--require", "pool=other")
    cluster.wait_for_obstacle("no worker")
    assert cluster.jobs() == []

    sweep = cluster.submit("--require", "pool=it's")
    wait_until(lambda: len(cluster.begun()) == 2)
    first, _ = cluster.jobs()
    script = cluster.slurm("scontrol", "write", "batch_script", first, "-")
    token = script.split("KSWEEP_JOIN='")[1].partition("'")[0]
    assert token not in "".join([*command_lines(), pool.log, cluster.slurm("scontrol", "show", "job", first)])
    assert cluster.join("thief", token=token, wait=False).exit_status() == 2

    cluster.open_gate()
    assert set(cluster.report(sweep).by("worker")) == {"ksweep-job1", "ksweep-job2"}
    wait_until(lambda: sorted(cluster.jobs("completed")) == ["1", "2"] and not cluster.workers())
    assert len(cluster.jobs()) == 2
    pool.process.terminate()
    assert pool.exit_status() == 0


def test_a_worker_drains_before_its_time_limit_and_another_follows(project, cluster):
    # Slurm looks at time limits every 30 s, and signals those that would be due before its next look.
    cluster.pool("--max", "1", "--drain", "4m", "--", "--time=4")
    project.describe(cluster.gated_kernel(), scenarios=scenarios(3))
    cluster.submit()
    wait_until(lambda: "draining" in [worker["state"] for worker in cluster.workers().values()])
    cluster.open_gate()
    assert len(cluster.report().by("worker")) > 1
    assert "1" in cluster.jobs("completed")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "--partition=absent"], "Invalid partition name"),
        (["--worker", "/absent/ksweep-worker"], "/absent/ksweep-worker: not found"),
    ],
)
def test_repeated_failures_to_start_pause_it_with_the_cause(project, cluster, arguments, cause):
    project.describe(kernel())
    cluster.submit()
    pool = cluster.pool("--max", "4", *arguments)
    wait_until(lambda: "paused" in pool.log)
    assert cause in pool.log.partition("paused")[2]
    assert len(cluster.jobs()) <= 3


def test_jobs_that_still_wait_are_cancelled_with_their_work(project, cluster):
    project.describe(kernel())
    cluster.submit()
    pool = cluster.pool("--max", "1", "--", "--partition=closed")
    wait_until(lambda: "waits: PartitionDown" in pool.log)
    cluster.ksweep("cancel", "1")
    wait_until(lambda: cluster.jobs("cancelled"))
    assert cluster.jobs() == ["1"]
