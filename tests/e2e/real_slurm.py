"""A real Slurm on loopback, with accounting, the REST API, and files that stand in for GPUs."""

import getpass
import os
import re
import signal
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from servers import Servers, accepts, free_port

CLUSTER = "testbed"
NODES = {"a1": "a100", "a2": "a100", "h1": "h100", "h2": "h100"}
GPUS_PER_NODE = 4
USER = getpass.getuser()


class Slurm(Servers):
    """The servers are munged, mariadb, slurmdbd, slurmctld, slurmd-NODE and slurmrestd.

    The partitions `batch` (the default) and `urgent` hold every node, and a job in `urgent`
    requeues those in its way. `a100` and `h100` hold one type each. The accounts are `research`
    (the default) and `product`. `env` points Slurm's commands at this cluster.
    """

    def __init__(self, folder):
        self.config = folder / "slurm.conf"
        super().__init__(
            folder,
            {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "TZ": "UTC", "SLURM_CONF": str(self.config)},
        )
        names = ["mariadb", "slurmdbd", "slurmctld", "slurmrestd", *NODES]
        self._ports = {name: free_port() for name in names}
        self.rest_url = f"http://127.0.0.1:{self._ports['slurmrestd']}"
        self._write_files()
        self._declare_servers()

    def sbatch(self, *options, script="sleep 600"):
        """Submits a job, and returns its id."""
        answer = self.run("sbatch", "--parsable", "--output=/dev/null", *options, "--wrap", script)
        return answer.strip().split(";")[0]

    def job(self, job_id):
        """The fields of `scontrol show job`."""
        text = self.run("scontrol", "show", "job", job_id)
        whole_lines = re.findall(r"^ +(\w*Comment)=(.*?) *$", text, re.MULTILINE)
        return dict(re.findall(r"(\S+?)=(\S*)", text) + whole_lines)

    def wait_for_state(self, job_id, state):
        self.wait_for(lambda: self.job(job_id)["JobState"] == state, f"job {job_id} to be {state}")

    def release(self, job_id):
        """Lets a requeued job start now. Slurm would hold it back for two minutes."""
        self.run("scontrol", "update", f"JobId={job_id}", "StartTime=now")

    def token(self):
        """For slurmrestd's X-SLURM-USER-TOKEN, beside `USER` as X-SLURM-USER-NAME."""
        return self.run("scontrol", "token", "lifespan=86400").strip().removeprefix("SLURM_JWT=")

    def sql(self, statement):
        """Runs on the accounting database, whose jobs are in `CLUSTER_job_table`."""
        socket = f"--socket={self.folder}/mariadb.socket"
        return self.run(
            "mariadb", "--no-defaults", socket, "-uroot", "slurm_acct_db", stdin=statement
        )

    def configure(self, lines=""):
        """Restarts the controller with these lines after the usual ones of slurm.conf."""
        self.stop("slurmctld")
        self.config.write_text(self._usual_config + lines)
        self.start("slurmctld")

    def reset(self):
        """Leaves every server running, no job queued and every node idle. Accounting remembers."""
        self.start()
        if self.config.read_text() != self._usual_config:
            self.configure()
        self.run("scancel", "--full", "--signal=KILL", "--state=RUNNING", f"--user={USER}")
        self.run("scancel", f"--user={USER}")
        # This fails for the nodes that are in service already.
        self.attempt("scontrol", "update", f"NodeName={','.join(NODES)}", "State=RESUME")
        self.wait_for(lambda: not self.run("squeue", "--noheader"), "the queue to empty")
        self.wait_for(
            lambda: set(self.run("sinfo", "--noheader", "--format=%T").split()) == {"idle"},
            "idle nodes",
        )

    def create(self):
        self.run(
            *("mariadb-install-db", "--no-defaults", f"--datadir={self.folder}/mariadb"),
            *("--auth-root-authentication-method=normal", "--skip-test-db", *_SMALL_DATABASE),
        )
        self.start("munged", "mariadb", "slurmdbd")
        for addition in (
            ["cluster", CLUSTER],
            ["account", "research,product"],
            ["user", USER, "Account=research,product", "DefaultAccount=research"],
        ):
            self.run("sacctmgr", "--immediate", "add", *addition)
        self.reset()

    def destroy(self):
        self.stop(how=signal.SIGKILL)
        # Jobs and their slurmstepd leave the process group of slurmd, but keep SLURM_CONF in their
        # environment.
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if f"SLURM_CONF={self.config}\0".encode() in (process / "environ").read_bytes():
                    os.kill(int(process.name), signal.SIGKILL)

    def _write(self, name, content):
        (self.folder / name).write_text(content)
        (self.folder / name).chmod(0o600)

    def _write_files(self):
        folder, ports = self.folder, self._ports
        self._write("munge.key", os.urandom(32).hex())
        self._write("jwt.key", os.urandom(32).hex())
        shared = f"""\
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
AuthAltTypes=auth/jwt
AuthAltParameters=jwt_key={folder}/jwt.key
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={USER}
MessageTimeout=60
"""
        self._write(
            "slurmdbd.conf",
            f"""{shared}\
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort={ports["slurmdbd"]}
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={ports["mariadb"]}
StorageUser=root
""",
        )
        self._usual_config = f"""{shared}\
ClusterName={CLUSTER}
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports["slurmctld"]}
SlurmctldPidFile={folder}/slurmctld.pid
StateSaveLocation={folder}/state
SlurmdUser={USER}
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmdSpoolDir={folder}/spool-%n
SlurmdParameters=config_overrides
DebugFlags=NO_CONF_HASH
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={ports["slurmdbd"]}
AccountingStoragePass={folder}/munge.socket
AccountingStorageTRES=gres/gpu,gres/gpu:a100,gres/gpu:h100
AccountingStoreFlags=job_comment
GresTypes=gpu
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,bf_interval=2,batch_sched_delay=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
KillWait=2
MinJobAge=3600
ReturnToService=2
"""
        gres = ""
        for node, kind in NODES.items():
            self._usual_config += (
                f"NodeName={node} NodeHostname=localhost NodeAddr=127.0.0.1 Port={ports[node]} "
                f"CPUs=16 RealMemory=1000 Features={kind} Gres=gpu:{kind}:{GPUS_PER_NODE}\n"
            )
            gres += (
                f"NodeName={node} Name=gpu Type={kind} "
                f"File={folder}/{node}-gpu[0-{GPUS_PER_NODE - 1}]\n"
            )
            for index in range(GPUS_PER_NODE):
                (folder / f"{node}-gpu{index}").touch()
        self._usual_config += """\
PartitionName=batch Nodes=ALL Default=YES
PartitionName=urgent Nodes=ALL PriorityTier=2 PreemptMode=OFF
PartitionName=a100 Nodes=a[1-2]
PartitionName=h100 Nodes=h[1-2]
"""
        self.config.write_text(self._usual_config)
        (folder / "gres.conf").write_text(gres)

    def _declare_servers(self):
        folder, ports = self.folder, self._ports

        def listens(name):
            return lambda: accepts(ports[name])

        def succeeds(*command):
            return lambda: self.attempt(*command).returncode == 0

        # Slurm listens on every address or on that of the host's name, so it is given another name.
        on_loopback = {"LD_PRELOAD": "libnss_wrapper.so", "NSS_WRAPPER_HOSTNAME": "localhost"}
        self.declare(
            "munged",
            ["munged", "--foreground", f"--socket={folder}/munge.socket", "--origin=127.0.0.1"]
            + [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")],
            succeeds("munge", "--no-input", f"--socket={folder}/munge.socket"),
        )
        self.declare(
            "mariadb",
            [
                "mariadbd",
                "--no-defaults",
                f"--datadir={folder}/mariadb",
                f"--user={USER}",
                f"--socket={folder}/mariadb.socket",
                f"--port={ports['mariadb']}",
                "--bind-address=127.0.0.1",
                *_SMALL_DATABASE,
            ],
            listens("mariadb"),
        )
        self.declare("slurmdbd", ["slurmdbd", "-D"], listens("slurmdbd"), **on_loopback)
        self.declare(
            "slurmctld",
            ["slurmctld", "-D"],
            lambda: accepts(ports["slurmctld"]) and succeeds("sinfo")(),
            **on_loopback,
        )
        for node in NODES:
            self.declare(
                f"slurmd-{node}", ["slurmd", "-D", "-N", node], listens(node), **on_loopback
            )
        # slurmrestd must run as neither root nor SlurmUser, but only root can become another user.
        # Containers forbid unshare.
        is_root = os.geteuid() == 0
        self.declare(
            "slurmrestd",
            ["slurmrestd", "-a", "rest_auth/jwt", f"127.0.0.1:{ports['slurmrestd']}"],
            listens("slurmrestd"),
            user="nobody" if is_root else None,
            SLURM_JWT="daemon",
            SLURMRESTD_SECURITY="disable_unshare_sysv,disable_unshare_files"
            + ("" if is_root else ",disable_user_check"),
        )


_SMALL_DATABASE = ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]


@contextmanager
def slurm_cluster():
    # Not under pytest's folder: munged's socket needs a short path that all users can reach.
    with tempfile.TemporaryDirectory(prefix="fleetpulse-slurm.") as name:
        Path(name).chmod(0o755)
        slurm = Slurm(Path(name))
        try:
            slurm.create()
            yield slurm
        finally:
            slurm.destroy()
