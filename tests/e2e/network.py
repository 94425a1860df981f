"""Hosts in network namespaces of their own, on a switch in another."""

import subprocess

import pytest


class Network:
    """Each namespace lasts as long as a process that ends with this one."""

    def __init__(self, hosts):
        self.holders = {}
        for name in ("switch", *hosts):
            command = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
            self.holders[name] = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            if not self.holders[name].stdout.readline():
                pytest.skip("needs the privilege to make network namespaces")
        self.on("switch", "ip link add hub up type bridge")
        for name, address in hosts.items():
            self.on("switch", f"ip link add to-{name} up type veth peer name eth0 netns {self.holders[name].pid}")
            self.on("switch", f"ip link set to-{name} master hub")
            self.on(name, f"ip address add {address}/24 dev eth0")
            self.on(name, "ip link set eth0 up")
            self.on(name, "ip link set lo up")

    def enter(self, host):
        return ["nsenter", f"--net=/proc/{self.holders[host].pid}/ns/net"]

    def on(self, host, command):
        subprocess.run([*self.enter(host), *command.split()], check=True)

    def drop(self, host, *hooks):
        self.on(host, "nft add table ip partition")
        for hook in hooks:
            self.on(host, f"nft add chain ip partition {hook} {{ type filter hook {hook} priority 0; policy drop; }}")

    def heal(self, host):
        self.on(host, "nft delete table ip partition")

    def close(self):
        for holder in self.holders.values():
            holder.communicate()
