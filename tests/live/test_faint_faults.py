"""Simulated incidents whose faults show only faintly, one for each way in which they hide."""

import json
import unittest

from daemons import answer, scratch, yieldgraph

# The options of `simulate`.
INCIDENTS = {
    "checkpoints in half of the scrapes": "61000003 32 --fault nvlink-errors",
    "most NICs under the faulty leaf": "61000126 32 --fault bad-uplink",
    "a spike just before the first long save": "83000090 128 --fault slow-checkpoint-drive",
    "power is capped, and SM activity is not scraped": "97000114 64 --fault slow-gpu",
    "one weak Xid beside a loud fault": "113000149 64 --shape two-at-once",
    "stalls in a row, on a healthy job": "83500058 64 --fault none",
    "short spells on most hosts": "900000272 32 --shape intermittent --evidence exporters",
    "most hosts throttled all along": "101 32 --evidence exporters",
    "saves that were too short to show": (
        "900000907 32 --shape sudden --evidence exporters --fault slow-checkpoint-filesystem"
    ),
    "longer saves beside slower steps": "900000418 32 --shape two-at-once --evidence exporters",
    "back-pressure from a core link": "900000223 32 --shape two-at-once --evidence defaults",
    "a flood beside an NVSwitch's fault": "900000436 48 --shape two-at-once --evidence defaults",
}


class FaintFaults(unittest.TestCase):
    def test_each_has_its_verdict_and_its_causes_first(self):
        for why, options in INCIDENTS.items():
            with self.subTest(why), scratch() as folder:
                seed, gpus, *rest = options.split()
                out = folder / "incident"
                yieldgraph("simulate", "--out", out, "--seed", seed, "--gpus", gpus, *rest)
                truth = json.loads((folder / "incident.truth.json").read_text())
                found = answer("diagnose", truth["job"], "--from", out, "--timezone", "UTC")
                self.assertEqual(found["verdict"], truth["verdict"])
                first = {cause["entity"] for cause in found["causes"][: len(truth["causes"])]}
                for names in truth["causes"]:
                    self.assertFalse(first.isdisjoint(names), (names, first))


if __name__ == "__main__":
    unittest.main()
