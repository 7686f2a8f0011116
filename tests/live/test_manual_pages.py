"""What the manual points to exists. It needs no build, so scripts/lint runs it too."""

import re
import unittest

from daemons import ROOT
from manual import commands_of, pages, prose_of

FOLDERS = (
    "bench catalog cmake deploy docs examples fuzz packaging plugins python scripts src tests web"
)
PATH = re.compile(rf"(?<![\w/.<-])(?:{FOLDERS.replace(' ', '|')})/[\w./*-]*[\w/*]")


def anchors_of(page):
    """As GitHub makes them."""
    titles = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield target, (page.parent / path).resolve() if path else page, anchor


class Pages(unittest.TestCase):
    maxDiff = None

    def test_links_lead_to_files_and_headings(self):
        links = [(page, *link) for page in pages() for link in links_of(page)]
        broken = [
            f"{page.name}: {target}"
            for page, target, path, anchor in links
            if not path.exists() or (anchor and anchor not in anchors_of(path))
        ]
        self.assertEqual(broken, [])
        self.assertGreater(len(links), 100)

    def test_every_page_is_reached_from_the_readme(self):
        reached = [ROOT / "README.md"]
        for page in reached:
            linked = {path for _, path, _ in links_of(page) if path.suffix == ".md"}
            reached += [path for path in linked if path.exists() and path not in reached]
        self.assertEqual(set(pages()) - set(reached), set(), "link to these")

    def test_named_files_and_make_targets_exist(self):
        targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())
        missing = []
        for page in pages():
            code = re.findall(r"`([^`\n]+)`", prose_of(page))
            for text in code + [command.line for command in commands_of(page)]:
                absent = [path for path in PATH.findall(text) if not any(ROOT.glob(path))]
                absent += set(re.findall(r"^make ([a-z][\w-]*)", text)) - set(targets)
                missing += [f"{page.name}: {name}" for name in absent]
        self.assertEqual(missing, [])

    def test_the_architecture_has_each_layer_with_what_it_uses(self):
        text = (ROOT / "docs/architecture.md").read_text()
        table = re.search(r"\| folder \| its job \| uses \|\n((?:\|.*\n)+)", text)[1]
        rows = re.findall(r"(?m)^\| `(\w+)` \|.*\|(.*)\|$", table)
        described = {layer: sorted(re.findall(r"\w+", uses)) for layer, uses in rows}
        built = {}
        for path in ROOT.glob("src/*/CMakeLists.txt"):
            uses = re.search(r"yg_library\(\w+(?:\s+USES([a-z_\s]*))?", path.read_text())[1]
            built[path.parent.name] = sorted((uses or "").split())
        self.assertEqual(described, built)


if __name__ == "__main__":
    unittest.main()
