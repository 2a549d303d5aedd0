"""`ci/slurm`, on a Slurm of one node that lives in namespaces of its own."""

import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PROGRAM, ROOT

SEARCH_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"

# Slurm cannot resolve even 127.0.0.1 unless some other interface has an address. The daemons end
# with this shell, which is the first process of its namespace.
START = """
set -e
ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D -N node >slurmd.log 2>&1 &
for _ in $(seq 300); do
  if [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ]; then
    echo ready
    read -r _
    exit
  fi
  sleep 0.1
done
"""

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
GresTypes=gpu,scratch
NodeName=node NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:2,scratch:4
PartitionName=all Nodes=node Default=YES State=UP
"""

# Slurm wants a device file for each GPU. No job here uses them.
GRES = """
Name=gpu File=/dev/null
Name=gpu File=/dev/zero
Name=scratch Count=4 Flags=CountOnly
"""

# Shard 1 takes its job's shell with it, as when a node fails.
DYING = f"""\
    #!/bin/sh
    [ "${{SLURM_ARRAY_TASK_ID-}}" != 1 ] || kill -KILL $PPID $$
    exec "{PROGRAM}" "$@"
    """

UNSHARE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def why_no_slurm():
    for name in ("slurmctld", "slurmd", "sbatch", "ip", "unshare", "nsenter"):
        if not shutil.which(name, path=SEARCH_PATH):
            return f"{name} is not installed"
    trial = subprocess.run(
        [*UNSHARE, "ip", "link", "add", "type", "veth"],
        env={"PATH": SEARCH_PATH},
        capture_output=True,
        text=True,
        check=False,
    )
    return trial.returncode and f"Slurm needs namespaces and a veth pair: {trial.stderr.strip()}"


@pytest.fixture
def slurm(tmp_path_factory):
    """The words that run a command within the cluster."""
    if reason := why_no_slurm():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("slurm")
    host = os.uname().nodename.split(".")[0]
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=host, folder=folder))
    (folder / "gres.conf").write_text(GRES)
    with subprocess.Popen(
        [*UNSHARE, "bash", "-c", START],
        cwd=folder,
        env={"PATH": SEARCH_PATH, "SLURM_CONF": str(folder / "slurm.conf")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as cluster:
        if cluster.stdout.readline() != "ready\n":
            pytest.fail("".join(log.read_text() for log in folder.glob("*.log")))
        inside = f"nsenter --net=/proc/{cluster.pid}/ns/net"
        yield f"{inside} env SLURM_CONF={shlex.quote(str(folder / 'slurm.conf'))}"


def test_shards_get_a_gpu_beside_other_resources(cpu, slurm):
    for options, environment, expected in [
        ("", {}, "gpu:1"),
        ("--gres=scratch:2", {}, "scratch:2,gpu:1"),
        ("--gres scratch:2", {}, "scratch:2,gpu:1"),
        ("", {"SBATCH_GRES": "scratch:3"}, "scratch:3,gpu:1"),
        ("--gres=gpu:2 --gres=scratch:1", {}, "scratch:1,gpu:1"),
        ("--gres-flags=enforce-binding", {}, "gpu:1"),
        ("--gres=scratch:1,gpu:2", {}, "scratch:1,gpu:2"),
        ("--gres=gpu", {}, "gpu"),
        ("-G2", {}, "gpu:2"),
        ("--gpus-per-task=2", {}, "gpu:2"),
    ]:
        words = " ".join(f"--sbatch {word}" for word in ["--hold", *options.split()])
        command = f"{slurm} {ROOT}/ci/slurm/submit --shards 1 {words}"
        job = re.search(
            r"as job (\d+)", cpu.shell(command, 0, ULPFUZZ=str(PROGRAM), **environment)
        )[1]
        requests = re.findall(r"TresPer\w+=(\S+)", cpu.shell(f"{slurm} scontrol show job {job}", 0))
        entries = [entry for entry in ",".join(requests).split(",") if entry.startswith("gres")]
        assert ",".join(entry[len("gres:") :] for entry in entries) == expected, options


def test_an_array_is_merged_however_its_shards_end(cpu, slurm):
    cpu.write("dying", DYING)
    (cpu.folder / "dying").chmod(0o755)
    run = f"{cpu.plugin('misbehaving')} --cases 100 --seed 1"
    both = "maximum/sound maximum/drops_nan"

    def submit(out, words, code, program=PROGRAM):
        options = f"--shards 3 --wait --device cpu --sbatch --cpus-per-task=1 --out {out} {run}"
        command = f"{slurm} {ROOT}/ci/slurm/submit {options} {words}"
        return cpu.shell(command, code, ULPFUZZ=str(program))

    # Side by side, since most of the time goes on waiting for Slurm.
    with ThreadPoolExecutor(5) as pool:
        jobs = [
            pool.submit(submit, "sound", "maximum/sound", 0),
            pool.submit(submit, "faulty", both, 1),
            pool.submit(submit, "died", "maximum/sound", 3, cpu.folder / "dying"),
            pool.submit(submit, "misused", "maximum/absent", 2),
            pool.submit(submit, "refused", "--sbatch --partition=absent", 3),
        ]
    _, _, died, _, refused = (job.result() for job in jobs)
    assert "Shard 1 ended with no status" in died
    assert 0 < cpu.report("died")["results"][0]["cases"] < 100
    assert "Slurm refused the shards" in refused

    def essentials(report):
        keys = ("target", "dtype", "verdict", "cases", "elements", "max_ulp")
        results = sorted([one[key] for key in keys] for one in report["results"])
        return results, sorted((one["id"], one["count"]) for one in report["findings"])

    cpu(f"run {both} {run}", 1)
    assert essentials(cpu.report("faulty")) == essentials(cpu.report())
