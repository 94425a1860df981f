"""Installs ksweep for real, in a mount namespace whose changes to the system end with it."""

import os
import re
import shlex
import subprocess
import tarfile

import kubernetes_validate
import pytest
import yaml
from fleet import Daemon
from harness import PATIENCE, ROOT, kernel, wait_until


class System:
    def __init__(self, scratch):
        command = ["unshare", "--mount", "--propagation=private", "sh", "-c", "echo && exec cat"]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self.holder.stdout.readline():
            pytest.skip("needs the privilege to make mount namespaces")
        self.run(f"mount -t tmpfs scratch {scratch}")
        for name in ("usr", "etc", "var", "opt"):
            layers = f"lowerdir=/{name},upperdir={scratch}/{name},workdir={scratch}/{name}.work"
            self.run(f"mkdir {scratch}/{name} {scratch}/{name}.work && mount -t overlay changes -o {layers} /{name}")
        self.run("install -d -o nobody /opt/home")

    def run(self, script):
        command = ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt", "sh", "-ec", script]
        process = subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout + process.stderr

    def lend_python_and_hide_checkout(self, venv):
        self.run(f"/usr/bin/python3 -m venv --without-pip {venv} && mount --bind {ROOT}/build/venv/lib {venv}/lib")
        self.run(f"mount -t tmpfs nothing {ROOT}")

    def as_user(self, script, user="nobody"):
        environment = "env -i HOME=/opt/home PATH=/usr/local/bin:/usr/bin:/bin"
        return self.run(f"cd /opt/home && runuser -u {user} -- {environment} sh -ec {shlex.quote(script)}")

    def check_sweeps(self, prefix, environment=""):
        assert "4 results of 2 pairs, all ok" in self.as_user("ksweep init && ksweep run inventory.yaml --out cpp")
        triton = f"{prefix}/share/ksweep/configs/demo-triton.yaml --kernel rmsnorm --out triton"
        assert "all ok" in self.as_user(f"{environment} ksweep run {triton}")
        assert "Audit passed" in self.as_user("ksweep merge cpp triton --out both && ksweep audit both")
        assert set(self.as_user("ls both/objects | cut -d . -f 2").split()) == {"so", "cubin", "hsaco"}


@pytest.fixture
def system(tmp_path):
    (tmp_path / "layers").mkdir()
    system = System(tmp_path / "layers")
    yield system
    system.holder.communicate()


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    command = ["cpack", "--config", ROOT / "build/CPackConfig.cmake", "-B", folder]
    subprocess.run(command, check=True, capture_output=True, umask=0o022)
    return folder


def test_the_debs_serve_a_user_who_is_not_root(system, packages):
    system.run(f"dpkg -i {packages}/*.deb")
    system.lend_python_and_hide_checkout("/opt/python")
    system.check_sweeps("/usr", "KSWEEP_PYTHON=/opt/python/bin/python")


def test_the_debs_bring_sound_units_and_keep_the_settings(system, packages):
    system.run(f"dpkg -i {packages}/*.deb")
    for role, user in (("coordinator", "ksweep"), ("worker", "ksweep-worker")):
        unit = f"/usr/lib/systemd/system/ksweep-{role}.service"
        assert "ksweep" not in system.run(f"systemd-analyze verify {unit}")
        system.run(f"systemd-analyze security --offline=yes --threshold=40 {unit}")
        system.run(f"install -d -m 700 -o {user} /var/lib/{user}")
    assert re.search(r"ExecStartPre=-\+.*nvidia-modprobe", system.run(f"cat {unit}")), "root must make the GPU's files"
    command = re.search("ExecStart=(.*)", (ROOT / "ops/systemd/ksweep-coordinator.service").read_text())[1]
    served = system.as_user(f"timeout --preserve-status 2 {command} --listen 127.0.0.1:0", "ksweep")
    assert ("serving" in served, "secret.key" in system.run("ls /var/lib/ksweep/coordinator")) == (True, True)
    system.run(f"echo 'jobs: 3' >>/etc/ksweep/worker.yaml && dpkg -i {packages}/*.deb && dpkg -r ksweep ksweep-worker")
    assert system.run("tail -1 /etc/ksweep/worker.yaml; ! command -v ksweep") == "jobs: 3\n"


@pytest.mark.full
def test_an_install_from_a_clone_outlives_the_clone(system):
    system.run(f"git clone -q file://{ROOT} /opt/clone && cd /opt/clone && cmake -B build -G Ninja")
    system.run(f"cd /opt/clone && cmake --build build -j {os.cpu_count()} && cmake --install build && rm -r /opt/clone")
    system.lend_python_and_hide_checkout("/usr/local/venv")
    system.check_sweeps("/usr/local")


def test_the_tarballs_worker_joins_from_anywhere_with_its_own_libraries(project, fleet, packages):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as archive:
        archive.extractall(project.folder / "moved here", filter="data")
    [worker] = project.folder.glob("moved here/*/bin/ksweep-worker")
    libraries = subprocess.run(["ldd", worker], capture_output=True, text=True, check=True).stdout
    assert "moved here" in next(line for line in libraries.splitlines() if "libzmq" in line)
    fleet.serve()
    command = [worker, "--exit-when-idle=3s", "--temporary-state", "--state", fleet.state("a")]
    daemon = Daemon(fleet, "a", command, KSWEEP_JOIN=fleet.token())
    wait_until(fleet.workers)
    project.describe(kernel())
    assert fleet.report(fleet.submit()).counts["compiles"] == 1
    assert (daemon.exit_status(), list(fleet.state("a").iterdir())) == (0, [])


def test_the_manifests_fit_kubernetes_schemas_and_the_programs_options():
    folder = ROOT / "ops/kubernetes"
    names = yaml.safe_load((folder / "kustomization.yaml").read_text())["resources"]
    resources = [resource for name in names for resource in yaml.safe_load_all((folder / name).read_text())]
    assert [resource["kind"] for resource in resources] == ["Service", *["StatefulSet"] * 3]
    for resource in resources:
        kubernetes_validate.validate(resource, "1.33", strict=True)
    for resource in resources[1:]:
        program, *words = resource["spec"]["template"]["spec"]["containers"][0]["command"]
        usage = subprocess.run([ROOT / "build/bin" / program, *words, "--help"], capture_output=True, text=True).stdout
        assert [word for word in words if word.partition("=")[0] not in usage] == []
    assert {"name": "LD_LIBRARY_PATH", "value": "/usr/local/nvidia/lib64"} in [
        variable
        for resource in resources[1:]
        for variable in resource["spec"]["template"]["spec"]["containers"][0].get("env", [])
    ], "GKE's driver is not found"
