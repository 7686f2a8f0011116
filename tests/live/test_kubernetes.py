"""`serve` following a real kube-apiserver. There is no kubelet, so the test plays its part."""

import time
import unittest
from contextlib import ExitStack
from datetime import UTC, datetime

from daemons import eventually
from isolation import isolated
from kubernetes_cluster import PROGRAMS, URL, Cluster
from rig import Server
from stored_graph import has_ended, holdings, parts, rows, unhealthy

PODS = "/api/v1/namespaces/default/pods"


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def next_second():
    """Kubernetes counts in whole seconds."""
    time.sleep(1.05 - time.time() % 1)
    return int(time.time())


class Kubernetes(unittest.TestCase):
    def start_pod(self, name, node, job="llama"):
        container = {"name": "main", "image": "x", "resources": {"limits": {"nvidia.com/gpu": "8"}}}
        metadata = {"name": name, "labels": {"training.kubeflow.org/job-name": job}}
        self.api(
            PODS, {"metadata": metadata, "spec": {"nodeName": node, "containers": [container]}}
        )
        status = {"phase": "Running", "startTime": stamp(time.time())}
        self.api(f"{PODS}/{name}/status", {"status": status}, "PATCH")

    def delete_pod(self, name):
        self.api(f"{PODS}/{name}?gracePeriodSeconds=0", method="DELETE")

    def grant_what_the_manual_asks_for(self):
        rbac, metadata = "rbac.authorization.k8s.io", {"name": "yieldgraph"}
        rule = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]}
        self.api(f"/apis/{rbac}/v1/clusterroles", {"metadata": metadata, "rules": [rule]})
        binding = {"metadata": metadata, "roleRef": {"kind": "ClusterRole", **metadata}}
        binding["subjects"] = [{"kind": "User", **metadata}]
        self.api(f"/apis/{rbac}/v1/clusterrolebindings", binding)

    @isolated(*PROGRAMS)
    def test_history(self):
        with ExitStack() as stack:
            cluster = Cluster(stack)
            self.api, certificate = cluster.api, cluster.certificate
            # More than one page.
            for node in range(510):
                self.api("/api/v1/nodes", {"metadata": {"name": f"lab-{node}"}})
            config = f'[kubernetes]\nurl = "{URL}"\nca_file = "{certificate}"\ntoken_file = "t"\n'
            server = stack.enter_context(Server(config=config, files={"t": "ours\n"}))
            self.assertIn(
                "403", eventually("a refusal", lambda: parts(server).get("kubernetes pods"))
            )
            self.grant_what_the_manual_asks_for()
            hosts = "SELECT count(*) FROM entities WHERE kind = 'host'"
            eventually("the nodes", lambda: rows(server, hosts) == [(510,)])

            self.check_replaced_pod(server)
            self.api("/api/v1/nodes/lab-1", {"spec": {"unschedulable": True}}, "PATCH")
            eventually("the cordon", lambda: unhealthy(server) == {("host/lab-1", "drained-host")})
            self.check_end_while_away(server)

    def check_replaced_pod(self, server):
        began = next_second()
        self.start_pod("llama-worker-0", "lab-1")
        self.start_pod("llama-worker-1", "lab-2")
        eventually(
            "both pods",
            lambda: [len(held) for held, *_ in holdings(server, "default.llama")] == [2],
        )
        failed = next_second()
        ended = {"exitCode": 1, "reason": "Error", "finishedAt": stamp(failed)}
        container = {"name": "main", "state": {"terminated": ended}}
        status = {"phase": "Failed", "containerStatuses": [container]}
        self.api(f"{PODS}/llama-worker-0/status", {"status": status}, "PATCH")
        self.delete_pod("llama-worker-0")
        replaced = next_second()
        self.start_pod("llama-worker-0", "lab-3")
        eventually("its replacement", lambda: len(holdings(server, "default.llama")) == 2)
        first, second = holdings(server, "default.llama")
        self.assertEqual((first[0], first[2]), (["host/lab-1", "host/lab-2"], failed))
        self.assertEqual((second[0], second[2]), (["host/lab-2", "host/lab-3"], None))
        self.assertTrue(began <= first[1] < failed < replaced <= second[1])

    def check_end_while_away(self, server):
        server.kill()
        self.delete_pod("llama-worker-0")
        self.delete_pod("llama-worker-1")
        back = time.time()
        server.start()
        eventually("its end", lambda: has_ended(server, "default.llama"))
        self.assertLess(holdings(server, "default.llama")[1][2], back)


if __name__ == "__main__":
    unittest.main()
