"""A real kube-apiserver and etcd, with no kubelet and no controllers. For an isolated test."""

import json
import os
import ssl
import subprocess
import urllib.request
from pathlib import Path

from daemons import PATIENCE_SECONDS, daemon, eventually, scratch

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
os.environ["PATH"] += f":{CACHE}/yieldgraph/kubernetes/bin"

PROGRAMS = ("kube-apiserver", "etcd", "openssl")
URL = "https://127.0.0.1:6443"
ETCD = "etcd --data-dir etcd --listen-peer-urls http://127.0.0.1:2380"
API_SERVER = f"""kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1
    --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs
    --token-auth-file tokens.csv --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24
    --disable-admission-plugins ServiceAccount --service-account-key-file sa.key
    --service-account-signing-key-file sa.key --service-account-issuer {URL} --allow-privileged"""


class Cluster:
    """The token `admin` may do all. `ours` is that of the user yieldgraph, who may do nothing."""

    def __init__(self, stack):
        self.folder = folder = stack.enter_context(scratch())
        (folder / "tokens.csv").write_text("admin,admin,1,system:masters\nours,yieldgraph,2\n")
        subprocess.run(["openssl", "genrsa", "-out", folder / "sa.key"], check=True)
        stack.enter_context(daemon(ETCD.split(), folder / "etcd.log"))
        stack.enter_context(daemon(API_SERVER.split(), folder / "api.log"))
        self.certificate = certificate = folder / "certs/apiserver.crt"
        self.trust = eventually("its key", lambda: ssl.create_default_context(cafile=certificate))
        eventually("kube-apiserver", lambda: self.api("/readyz"))
        eventually("its namespace", lambda: self.api("/api/v1/namespaces/default"))

    def api(self, path, body=None, method=None):
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": "Bearer admin", "Content-Type": kind}
        data = body and json.dumps(body).encode()
        request = urllib.request.Request(URL + path, data, headers, method=method)
        with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS, context=self.trust) as reply:
            return reply.read().decode()

    def get(self, path):
        return json.loads(self.api(path))

    def environment(self):
        """For a kubectl that knows no other cluster."""
        cluster = {"server": URL, "certificate-authority": str(self.certificate)}
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": "admin"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "kubeconfig").write_text(json.dumps(config))
        ours = {"KUBECONFIG": str(self.folder / "kubeconfig"), "HOME": str(self.folder)}
        return os.environ | ours
