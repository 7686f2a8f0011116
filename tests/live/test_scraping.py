"""`serve` scraping exporters, and following servers that misbehave. The test plays them all."""

import gzip
import json
import threading
import unittest
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from daemons import eventually, free_port
from rig import Server
from stored_graph import has_ended, holdings, parts, rows

TEMPERATURES = """SELECT entity, max(value) FROM samples WHERE signal = 'temperature'
    GROUP BY entity HAVING count(*) > 2 ORDER BY entity"""


class ManyExporters(ThreadingHTTPServer):
    # Targets that are due together connect at once.
    request_queue_size = 128


@contextmanager
def serving(handler):
    with ManyExporters(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def web_server(respond):
    """`respond` takes the path, the query and the headers, and gives the status and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url = urlsplit(self.path)
            status, body = respond(url.path, parse_qs(url.query), self.headers)
            with suppress(OSError):
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    return serving(Handler)


def gpu(celsius, labels=""):
    return f'DCGM_FI_DEV_GPU_TEMP{{gpu="0"{labels}}} {celsius}\n'


class Scraping(unittest.TestCase):
    def test_a_slow_or_dead_target_delays_no_other(self):
        asked = Counter()
        over = threading.Event()
        self.addCleanup(over.set)

        def respond(path, _, headers):
            asked[path] += 1
            if path.startswith("/stuck"):
                over.wait()
            if headers["Authorization"] != "Bearer s3cret":
                return 401, ""
            pages = {"/metrics": gpu(61, ',Hostname="n1"'), "/page": "<html>Welcome</html>\n"}
            pages["/damaged"] = gpu(62, ',Hostname="n2"') + gpu("hot")
            return (200, pages[path]) if path in pages else (500, "out of order")

        dead = f"127.0.0.1:{free_port()}"
        with web_server(respond) as address:
            paths = ["page", "damaged", "broken", *(f"stuck{number}" for number in range(50))]
            targets = [address, dead, *(f"http://{address}/{path}" for path in paths)]
            config = f"""[[scrape]]\ntargets = {json.dumps(targets)}\ntoken_file = "t"
                interval = "0.3s"\ntimeout = "1h"
                [[scrape]]\ntargets = "{address}"\npath = "/stuck"
                timeout = "0.2s"\ninterval = "0.3s"\n"""
            with Server(config=config, files={"t": "s3cret"}) as server:
                expected = [("gpu/n1/0", 61), ("gpu/n2/0", 62)]
                eventually("samples", lambda: rows(server, TEMPERATURES) == expected)
                said = {f"{dead}/metrics": "connect", f"{address}/stuck": "timed out"}
                said |= {f"{address}/page": "no metrics", f"{address}/damaged": "line 2"}
                said |= {f"{address}/broken": "HTTP 500: out of order"}
                eventually("complaints", lambda: len(server.problems()) == len(said))
                for target, words in said.items():
                    self.assertIn(words, server.problems()[f"scrape http://{target}"])
                    self.assertIn(target, server.log())
                self.assertEqual(asked["/stuck7"], 1)

    def test_a_connection_is_kept_and_bad_gzip_spoils_only_its_own_page(self):
        sound = gzip.compress(gpu(61, ',Hostname="n1"').encode())
        pages = {"/metrics": sound, "/cut": gzip.compress(gpu(62, ',Hostname="n2"').encode())[:-6]}
        pages["/vast"] = gzip.compress(b"#" * (65 << 20), compresslevel=1)
        pages["/bomb"] = gzip.compress(b"\n" * (8 << 20))
        clients = []

        class KeepsConnections(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                clients.append(self.client_address)
                self.send_response(200)
                self.send_header("Content-Encoding", "gzip")
                self.send_header("Content-Length", len(pages[self.path]))
                self.end_headers()
                self.wfile.write(pages[self.path])

            def log_message(self, *_):
                pass

        with serving(KeepsConnections) as address:
            targets = [f"http://{address}{path}" for path in pages]
            config = f'[[scrape]]\ntargets = {json.dumps(targets)}\ninterval = "0.3s"\n'
            with Server(config=config) as server:
                eventually("many scrapes", lambda: len(clients) > 4 * len(pages))
                eventually("samples", lambda: rows(server, TEMPERATURES) == [("gpu/n1/0", 61)])
                self.assertLessEqual(len(set(clients)), len(pages))
                problems = server.problems()
                self.assertIn("truncated", problems.pop(f"scrape {targets[1]}"))
                self.assertIn("is over", problems.pop(f"scrape {targets[2]}"))
                self.assertIn("bomb", problems.pop(f"scrape {targets[3]}"))
                self.assertEqual(problems, {})

    def test_file_discovery_follows_the_file_and_outlasts_a_broken_one(self):
        with web_server(lambda _, query, __: (200, gpu(query["t"][0]))) as address:

            def listing(host, celsius):
                labels = {"instance": f"{host}:9400", "__param_t": str(celsius)}
                return json.dumps([{"targets": [address], "labels": labels}])

            def scraped():
                return [name.split()[-1] for name in parts(server) if name.startswith("scrape")]

            config = '[[scrape]]\nfiles = ["*.json"]\ninterval = "0.3s"\n'
            with Server(config=config, files={"a.json": listing("n1", 61)}) as server:
                eventually("samples", lambda: rows(server, TEMPERATURES) == [("gpu/n1/0", 61)])
                (server.folder / "a.json").write_text('[{"targets": [')
                self.assertIn("a.json", *eventually("a complaint", server.problems).values())
                self.assertEqual(scraped(), ["(n1:9400)"])
                (server.folder / "a.json").write_text(listing("n2", 62))
                eventually("the new target", lambda: scraped() == ["(n2:9400)"])
                eventually("its samples", lambda: ("gpu/n2/0", 62) in rows(server, TEMPERATURES))
                self.assertEqual(server.problems(), {})


class ExpiredWatch(unittest.TestCase):
    def test_is_followed_by_a_list_that_closes_what_was_missed(self):
        container = {"resources": {"limits": {"nvidia.com/gpu": "8"}}}
        pod = {"metadata": {"name": "a", "namespace": "ml", "resourceVersion": "2"}}
        pod["metadata"]["creationTimestamp"] = "2026-01-01T00:00:00Z"
        pod |= {"spec": {"nodeName": "n1", "containers": [container]}}
        pod |= {"status": {"phase": "Running", "startTime": "2026-01-01T00:00:00Z"}}
        events = {
            "1": {"type": "ADDED", "object": pod},
            "2": {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "3"}}},
            "3": {"type": "ERROR", "object": {"kind": "Status", "code": 410}},
        }
        watched = []

        def respond(path, query, _):
            if "watch" not in query:
                version = "9" if watched or path.endswith("nodes") else "1"
                return 200, json.dumps({"kind": "List", "metadata": {"resourceVersion": version}})
            (version,) = query["resourceVersion"]
            if version not in events:
                return 200, ""
            watched.append((path, version))
            return 200, json.dumps(events[version]) + "\n"

        with web_server(respond) as address:
            config = f'[kubernetes]\nurl = "http://{address}"\nnamespaces = ["ml"]\n'
            with Server(config=config) as server:
                eventually("the pod's end", lambda: has_ended(server, "ml.a"))
                self.assertEqual(holdings(server, "ml.a")[0][0], ["host/n1"])
                self.assertEqual(watched, [("/api/v1/namespaces/ml/pods", step) for step in "123"])
                self.assertEqual(server.problems(), {})


if __name__ == "__main__":
    unittest.main()
