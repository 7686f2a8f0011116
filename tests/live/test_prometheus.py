"""`--prometheus` against the real Prometheus and VictoriaMetrics.

YIELDGRAPH_ALL_INCIDENTS=1 compares every shared incident, not just a few.
"""

import base64
import gzip
import json
import os
import shutil
import ssl
import subprocess
import tarfile
import threading
import unittest
import urllib.error
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar

from daemons import ROOT, answer, free_port, http, require, scratch, yieldgraph
from metric_stores import prometheus, sample_lines, victoria_metrics
from rig import Server

METRICS = "metrics.prom.gz"


def simulate(folder: Path, fault: str, *options: str, evidence: str = "exporters") -> Path:
    incident = folder / fault
    settings = ["--gpus", "16", "--minutes", "20", "--evidence", evidence]
    settings += [] if fault == "none" else ["--shape", "sudden"]
    done = yieldgraph("simulate", "--out", incident, "--fault", fault, *settings, *options)
    assert done.returncode == 0, done.stderr
    return incident


def truth_of(incident: Path) -> Any:
    return json.loads(incident.with_suffix(".truth.json").read_text())


def question(incident: Path, url: str) -> list[str | Path]:
    """Everything but the samples comes from files."""
    files = [path for path in incident.iterdir() if path.name != METRICS]
    return ["diagnose", truth_of(incident)["job"], "--prometheus", url, "--from", *files]


def gist(diagnosis: Any) -> tuple[Any, ...]:
    first = [(cause["entity"], cause["kind"]) for cause in diagnosis["causes"][:1]]
    return diagnosis["verdict"], diagnosis["onset"], first


def from_files(incident: Path, *options: str) -> tuple[Any, ...]:
    return gist(answer("diagnose", truth_of(incident)["job"], *options, "--from", incident))


@contextmanager
def gateway(
    upstream: str, wanted: dict[str, str], certificate: Path, more: bytes = b""
) -> Iterator[str]:
    """Speaks TLS, and passes on only the requests that have the `wanted` headers."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or None
            status, reply = 401, b"who are you?"
            if all(self.headers[name] == value for name, value in wanted.items()):
                try:
                    status, reply = 200, http(upstream + self.path, body)
                except urllib.error.HTTPError as refusal:
                    status, reply = refusal.code, refusal.read()
            reply = reply.replace(b'"data":', more + b'"data":', 1)
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST = forward  # noqa: N815

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class SameAnswerAsFiles(unittest.TestCase):
    def compare(self, incident: Path) -> None:
        expected = from_files(incident)
        for store in prometheus, victoria_metrics:
            with (
                self.subTest(incident.name, store=store.__name__),
                store(incident / METRICS) as url,
            ):
                verdict, onset, first = gist(answer(*question(incident, url)))
                self.assertEqual((verdict, first), (expected[0], expected[2]))
                # Bins start at the first sample, which may be of a host that the job does not hold.
                self.assertAlmostEqual(onset or 0, expected[1] or 0, delta=30)

    def test_shared_incidents(self) -> None:
        shared = ROOT.parent / "shared/incidents"
        if not shared.is_dir():
            self.skipTest("there is no ../shared/incidents")
        incidents = [shared / "recorded/lab-03", shared / "simulated/sim-13"]
        if os.environ.get("YIELDGRAPH_ALL_INCIDENTS"):
            incidents = sorted(path.parent for path in shared.glob(f"*/*/{METRICS}"))
        for incident in incidents:
            self.compare(incident)

    def test_causes_beyond_the_jobs_own_hosts(self) -> None:
        for fault in "noisy-neighbour", "slow-lustre-target":
            with scratch() as folder:
                incident = simulate(folder, fault)
                self.assertIn(from_files(incident)[2][0][0], truth_of(incident)["causes"][0])
                self.compare(incident)


class OneIncident(unittest.TestCase):
    folder: ClassVar[Path]
    incident: ClassVar[Path]
    url: ClassVar[str]

    @classmethod
    def setUpClass(cls) -> None:
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        cls.folder = stack.enter_context(scratch())
        cls.incident = simulate(cls.folder, "thermal", "--fabric", "infiniband")
        cls.url = stack.enter_context(victoria_metrics(cls.incident / METRICS))
        require("openssl")
        certificate = cls.folder / "gateway.pem"
        request = "req -x509 -newkey ed25519 -nodes -subj /CN=x -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            ["openssl", *request.split(), "-keyout", certificate, "-out", certificate],
            check=True,
            capture_output=True,
        )
        cls.certificate, cls.trust = certificate, f"--prometheus-ca-file={certificate}"

    def refusal(self, *words: str | Path) -> str:
        done = yieldgraph(*words)
        self.assertEqual(done.returncode, 2, done.stderr)
        return done.stderr

    def test_splits_what_prometheus_refuses(self) -> None:
        with prometheus(self.incident / METRICS, "--query.max-samples=5000") as url:
            self.assertEqual(gist(answer(*question(self.incident, url))), from_files(self.incident))
            self.assertIn(b'code="422"', http(f"{url}/metrics"))
            self.assertIn("before /api/v1", self.refusal("diagnose", "--prometheus", url + "/x"))

    def test_splits_what_victoria_metrics_refuses(self) -> None:
        limits = ["-search.maxUniqueTimeseries=200", "-search.maxSamplesPerQuery=5000"]
        with victoria_metrics(self.incident / METRICS, *limits) as url:
            self.assertEqual(gist(answer(*question(self.incident, url))), from_files(self.incident))
            self.assertNotIn(b'errors_total{path="/api/v1/query"} 0', http(f"{url}/metrics"))

    def test_a_past_moment(self) -> None:
        onset = truth_of(self.incident)["onset"]
        for at in f"--at={onset - 30}", "--at=-2m":
            asked = gist(answer(*question(self.incident, self.url), at))
            self.assertEqual(asked, from_files(self.incident, at))
            self.assertEqual(asked[0] == "degraded", at == "--at=-2m")

    def test_every_job_and_coverage(self) -> None:
        source = question(self.incident, self.url)[2:]
        self.assertEqual(
            [gist(job) for job in answer("diagnose", *source)["jobs"]],
            [gist(job) for job in answer("diagnose", "--from", self.incident)["jobs"]],
        )
        self.assertEqual(answer("coverage", *source), answer("coverage", "--from", self.incident))

    def test_a_job_that_only_labels_name(self) -> None:
        truth = truth_of(self.incident)
        culprit = truth["causes"][0][0]
        host = culprit.split("/")[1]
        labelled = self.folder / "labelled.prom.gz"
        lines = [
            line.replace("{", '{hpc_job="77",', 1)
            if line.startswith("DCGM") and f'"{host}:' in line
            else line
            for line in sample_lines(self.incident / METRICS)
        ]
        labelled.write_bytes(gzip.compress("\n".join([*lines, ""]).encode(), 1))
        with victoria_metrics(labelled) as url:
            diagnosis = answer("diagnose", "77", "--prometheus", url)
            self.assertIn("job 78", self.refusal("diagnose", "78", "--prometheus", url))
        self.assertEqual(diagnosis["gpus"], 8)
        self.assertEqual(diagnosis["causes"][0]["entity"], culprit)

    def test_capture_holds_the_samples_of_the_jobs_subgraph_only(self) -> None:
        tools = self.folder / "tools"
        tools.mkdir()
        for tool in "sacct", "ibnetdiscover":
            script = tools / tool
            script.write_text(
                f"#!/bin/sh\nexec {shutil.which('cat')} '{self.incident}/{tool}.txt'\n"
            )
            script.chmod(0o755)
        truth = truth_of(self.incident)
        archive = self.folder / "capture.tar.gz"
        words = ["capture", truth["job"], "--prometheus", self.url, "--out", str(archive)]
        self.assertEqual(yieldgraph(*words, PATH=str(tools)).returncode, 0)

        diagnosis = answer("diagnose", truth["job"], "--from", archive)
        self.assertIn(diagnosis["causes"][0]["entity"], truth["causes"][0])
        with tarfile.open(archive) as tar:
            tar.extractall(self.folder / "unpacked")
        hosts = {
            series["metric"]["instance"]
            for path in self.folder.glob("unpacked/**/prometheus/*.json")
            for series in json.loads(path.read_text())["data"]["result"]
            if series["metric"]["__name__"] == "DCGM_FI_DEV_SM_CLOCK"
        }
        clocks = [line for line in sample_lines(self.incident / METRICS) if "_SM_CLOCK" in line]
        self.assertEqual(len(hosts), 2)
        self.assertGreater(len({line.split("instance=")[1].split()[0] for line in clocks}), 2)

    def test_backfill_into_a_folder_and_a_server(self) -> None:
        job = truth_of(self.incident)["job"]
        files = question(self.incident, self.url)[5:]
        with Server() as server:
            for store in ["--data", str(self.folder / "store")], ["--server", server.url]:
                answer("import", *files, *store)
                (copied,) = answer("import", "--prometheus", self.url, "--window=1d", *store)[
                    "files"
                ]
                self.assertGreater(copied["counts"]["samples"], 10_000)
                self.assertEqual(gist(answer("diagnose", job, *store)), from_files(self.incident))
        self.assertIn("--window", self.refusal("import", "--prometheus", self.url))

    def test_a_partial_answer_is_never_healthy(self) -> None:
        healthy = simulate(self.folder, "none", evidence="steps")
        with victoria_metrics(healthy / METRICS) as url:
            self.assertEqual(answer(*question(healthy, url))["verdict"], "healthy")
            with gateway(url, {}, self.certificate, b'"warnings":["a store is down"],') as flawed:
                diagnosis = answer(*question(healthy, flawed), self.trust)
            for flag, verdict in (b"true", "unknown"), (b"false", "healthy"):
                with gateway(url, {}, self.certificate, b'"isPartial":%b,' % flag) as cluster:
                    flagged = answer(*question(healthy, cluster), self.trust)
                self.assertEqual(flagged["verdict"], verdict)
        self.assertEqual(diagnosis["verdict"], "unknown")
        self.assertIn("a store is down", diagnosis["blind_spots"][0]["summary"])

    def test_authentication_tenant_and_certificate(self) -> None:
        secret = self.folder / "secret"
        secret.write_text("\ufeffs3cret\r\n")
        expected = from_files(self.incident)
        certificate, trust = self.certificate, self.trust

        bearer = {"Authorization": "Bearer s3cret", "X-Scope-OrgID": "gpus"}
        with gateway(self.url, bearer, certificate) as url:
            asked = [*question(self.incident, url), "--prometheus-tenant=gpus"]
            self.assertIn("certificate", self.refusal(*asked))
            self.assertIn("HTTP 401", self.refusal(*asked, trust))
            token = f"--prometheus-token-file={secret}"
            self.assertEqual(gist(answer(*asked, trust, token)), expected)

        basic = {"Authorization": f"Basic {base64.b64encode(b'ann:s3cret').decode()}", "T": "1"}
        with gateway(self.url, basic, certificate) as url:
            asked = [*question(self.incident, url), trust, "--prometheus-header=T: 1"]
            diagnosis = answer(
                *asked, "--prometheus-user=ann", YIELDGRAPH_PROMETHEUS_PASSWORD="s3cret"
            )
            self.assertEqual(gist(diagnosis), expected)

    def test_says_what_is_wrong_with_the_server(self) -> None:
        nobody = f"127.0.0.1:{free_port()}"
        said = self.refusal("diagnose", "--prometheus", f"http://ann:s3cret@{nobody}")
        self.assertIn(nobody, said)
        self.assertNotIn("s3cret", said)
        self.assertIn("is not a URL", self.refusal("diagnose", "--prometheus", nobody))
        self.assertIn(
            "has no sample", self.refusal("diagnose", "--prometheus", self.url, "--at=1500000000")
        )


if __name__ == "__main__":
    unittest.main()
