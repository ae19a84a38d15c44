"""A real two-node Slurm cluster, in a network namespace that has nothing but loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from helpers import run, wait_for

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort=16817
SlurmUser=root
SlurmdUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/ctld.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ReturnToService=2
KillWait=10
MailProg=/bin/true
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=16818 CPUs=4 RealMemory=4000
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=16819 CPUs=4 RealMemory=4000
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=INFINITE State=UP
"""
# In a PID namespace of their own, the daemons and every job end when this shell does.
DAEMONS = """
set -e
ip link set lo up
ip address add 127.0.0.2/8 dev lo
mkdir state n1 n2
mungekey --create --keyfile key
munged --foreground --force --key-file key --socket "$PWD/munge.sock" \\
    --pid-file munge.pid --seed-file seed &
until [ -S munge.sock ]; do sleep 0.1; done
slurmctld -D & slurmd -D -N n1 & slurmd -D -N n2 &
touch started
wait
"""


def why_unavailable():
    programs = ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "nsenter")
    if missing := [name for name in programs if not shutil.which(name)]:
        return f"Slurm's tests need {', '.join(missing)}; .ci/run installs them"
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"], check=False).returncode:
        return "Slurm's tests need root, to make a network namespace"
    return None


@contextmanager
def cluster(folder):
    """Yield `run`, for commands on the cluster's login node."""
    config = folder / "slurm.conf"
    config.write_text(CONFIG.format(host=socket.gethostname().split(".")[0], folder=folder))
    env = {"SLURM_CONF": str(config), "GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    command = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", "bash", "-c", DAEMONS]
    with (folder / "daemons.log").open("w") as log:
        daemons = subprocess.Popen(
            command, cwd=folder, env=os.environ | env, stdout=log, stderr=log
        )

    def login(*command, **options):
        return run("nsenter", "--net", f"--target={daemons.pid}", *command, **options, **env)

    try:
        wait_for((folder / "started").exists, 30)
        wait_for(lambda: login("sinfo", "--noheader", "--format=%D %T") == "2 idle\n", 60)
        yield login
    finally:
        daemons.kill()
        daemons.wait()
