"""Applies deploy/ to a real kube-apiserver as the manual says, and runs the pods' commands.

There is no kubelet and no image, so the test lays out each pod's volumes and starts the program.
"""

import base64
import json
import shutil
import unittest
import urllib.error
from contextlib import ExitStack
from pathlib import Path

from daemons import PROGRAM, ROOT, answer, daemon, eventually, http, run
from fake_host import gpu_server
from isolation import isolated
from kubernetes_cluster import PROGRAMS, Cluster
from manual import blocks_of

CORE = "/api/v1/namespaces/yieldgraph"
APPS = "/apis/apps/v1/namespaces/yieldgraph"
ACCOUNT = "var/run/secrets/kubernetes.io/serviceaccount"
NODE = "gpu-07"
# The kubelet gives these to every pod.
VARIABLES = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}


class Pod:
    """The first container of a pod, in a read-only root that has only its own volumes."""

    def __init__(self, cluster, spec, host):
        self.cluster, self.spec, self.host = cluster, spec, host
        self.container = spec["containers"][0]
        rights = spec.get("securityContext", {}) | self.container["securityContext"]
        self.user = rights["runAsUser"]
        self.folder = cluster.folder / self.container["name"]
        self.root = self.folder / "root"
        self.root.mkdir(parents=True)

    def start(self, stack):
        run("mount", "-t", "tmpfs", "-o", "mode=755", "image", self.root)
        stack.callback(run, "umount", "--recursive", "--lazy", self.root)
        for path in "/usr", "/lib", "/lib64", "/proc", "/dev/null", "/dev/urandom":
            if Path(path).exists():
                self.mount(Path(path), path, read_only=True)
        self.mount(PROGRAM, "/bin/yieldgraph", read_only=True)
        self.write(self.root / "etc", {"hosts": b"127.0.0.1 yieldgraph.yieldgraph.svc\n"})
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            source = self.volume(volumes.get(mount["name"], {"name": mount["name"]}))
            self.mount(source, mount["mountPath"], mount.get("readOnly"))
        if self.spec.get("automountServiceAccountToken", True):
            self.write(self.root / ACCOUNT, self.account())
        run("mount", "-o", "remount,ro", self.root)

        words = [shutil.which("chroot"), f"--userspec={self.user}:{self.user}", self.root]
        words += [word.replace("$(NODE_NAME)", NODE) for word in self.container["command"]]
        log = self.folder / "log"
        process = stack.enter_context(daemon(words, log, env=VARIABLES | {"PATH": "/bin"}))
        stack.callback(lambda: print(log.read_text()))
        return process

    def mount(self, source, path, read_only):
        target = self.root / path.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if source.is_dir() else target.touch()
        run("mount", "--bind", "-o", "ro" if read_only else "rw", source, target)

    def write(self, folder, files):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return folder

    def volume(self, volume):
        folder = self.folder / volume["name"]
        if secret := volume.get("secret"):
            data = self.cluster.get(f"{CORE}/secrets/{secret['secretName']}")["data"]
            return self.write(folder, {key: base64.b64decode(text) for key, text in data.items()})
        if settings := volume.get("configMap"):
            data = self.cluster.get(f"{CORE}/configmaps/{settings['name']}")["data"]
            return self.write(folder, {key: text.encode() for key, text in data.items()})
        if on_host := volume.get("hostPath"):
            path = self.host / on_host["path"].lstrip("/")
            return self.write(path, {}) if on_host["type"] == "DirectoryOrCreate" else path
        shutil.chown(self.write(folder, {}), self.user)
        return folder

    def account(self):
        path = f"{CORE}/serviceaccounts/{self.spec['serviceAccountName']}/token"
        token = json.loads(self.cluster.api(path, {"spec": {}}))["status"]["token"]
        return {"token": token.encode(), "ca.crt": self.cluster.certificate.read_bytes()}


class Manifests(unittest.TestCase):
    def apply(self, cluster):
        """With kubectl's strict validation, and with a warning taken for an error."""
        (cluster.folder / "deploy").symlink_to(ROOT / "deploy")
        blocks = blocks_of(ROOT / "docs/kubernetes.md", "sh")
        scripts = [block.text for block in blocks if "kubectl apply" in block.text]
        self.assertEqual(len(scripts), 2)
        strict = 'kubectl() { command kubectl --warnings-as-errors "$@"; }\n'
        options = {"cwd": cluster.folder, "env": cluster.environment()}
        run("bash", "-ec", strict + "\n".join(scripts), **options)

    def is_admitted(self, cluster, namespace, template):
        pod = template | {"metadata": {"name": "trial"}}
        try:
            return bool(cluster.api(f"/api/v1/namespaces/{namespace}/pods?dryRun=All", pod))
        except urllib.error.HTTPError as refusal:
            self.assertIn("violates PodSecurity", refusal.read().decode())
            return False

    def check_admission(self, cluster, server, agent):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.api("/api/v1/namespaces", {"metadata": {"name": "strict", "labels": labels}})
        # A StatefulSet's controller adds its claims to the pod's volumes.
        for claim in server["volumeClaimTemplates"]:
            name = claim["metadata"]["name"]
            volume = {"name": name, "persistentVolumeClaim": {"claimName": name}}
            server["template"]["spec"]["volumes"].append(volume)
        self.assertTrue(self.is_admitted(cluster, "strict", server["template"]))
        self.assertFalse(self.is_admitted(cluster, "strict", agent["template"]))
        self.assertTrue(self.is_admitted(cluster, "yieldgraph", agent["template"]))

    def check_agent_alone(self, cluster):
        """For a site whose server is elsewhere."""
        kubectl = ["kubectl", "--warnings-as-errors", "--namespace=yieldgraph"]
        run(*kubectl, "delete", "daemonset/yieldgraph-agent", env=cluster.environment())
        run(
            *kubectl, "apply", "-f", ROOT / "deploy/agent-daemonset.yaml", env=cluster.environment()
        )

    def check_service(self, cluster, template):
        service = cluster.get(f"{CORE}/services/yieldgraph")["spec"]
        self.assertLessEqual(service["selector"].items(), template["metadata"]["labels"].items())
        container = template["spec"]["containers"][0]
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        # With no proxy here, the agent reaches the server only if the two are the same.
        self.assertEqual(ports[service["ports"][0]["targetPort"]], service["ports"][0]["port"])
        for probe in "startupProbe", "livenessProbe", "readinessProbe":
            wanted = container[probe]["httpGet"]
            url = f"http://127.0.0.2:{ports[wanted['port']]}{wanted['path']}"
            eventually(probe, lambda url=url: http(url))

    @isolated(*PROGRAMS, "kubectl")
    def test_the_pods_are_admitted_and_do_their_work(self):
        with ExitStack() as stack:
            cluster = Cluster(stack)
            self.apply(cluster)
            server = cluster.get(f"{APPS}/statefulsets/yieldgraph")["spec"]
            agent = cluster.get(f"{APPS}/daemonsets/yieldgraph-agent")["spec"]
            self.check_admission(cluster, server, agent)
            self.check_agent_alone(cluster)

            cluster.api("/api/v1/nodes", {"metadata": {"name": "gpu-08"}})
            host = gpu_server(cluster.folder / "host", "not-its-name").root
            (host / "var/log/pods").mkdir(parents=True, exist_ok=True)
            pods = [Pod(cluster, one["template"]["spec"], host) for one in (server, agent)]
            pods[0].start(stack)
            self.check_service(cluster, server["template"])
            pods[1].start(stack)

            def seen():
                sql = "SELECT id FROM entities"
                token = cluster.folder / "read.token"
                rows = answer("query", sql, "--server=127.0.0.1:9810", "--token-file", token)
                return {row["id"] for row in rows["rows"]}

            eventually("the node", lambda: "host/gpu-08" in seen())
            eventually("the agent's GPUs", lambda: f"gpu/{NODE}/7" in seen())


if __name__ == "__main__":
    unittest.main()
