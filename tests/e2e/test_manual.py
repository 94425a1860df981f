"""What the README and the docs show must be what the programs do."""

import re
import shlex
import subprocess

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target_and_every_page_is_in_the_readme():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\(([^)]+)\)", page.read_text()):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, link))
    assert broken == []
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def without_measurements(text):
    text = re.sub(r"\(.*\):", "", text)  # the CPU's model
    return re.sub(r"\b[mnu]s\b|[\d.]", "", text).split()


def test_the_walkthrough_shows_real_output(project):
    page = (ROOT / "docs/walkthrough.md").read_text()
    sessions = "".join(re.findall(r"^```console\n(.*?)```", page, re.M | re.S))
    commands = re.findall(r"^\$ (.*)\n((?:[^$].*\n|\n)*?)(?=\$|\Z)", sessions, re.M)
    assert len(commands) == 7
    for command, shown in commands:
        program, *words = shlex.split(command)
        if program == "cd":
            project.folder /= words[0]
        elif program == "ksweep":
            assert without_measurements(project.ksweep(*words).stdout) == without_measurements(shown), command
        else:
            subprocess.run([program, *words], cwd=project.folder, check=True)
    files = (project.folder / "spec.yaml").read_text() + (project.folder / "inventory.yaml").read_text()
    assert all(block in files for block in re.findall(r"^```yaml\n(.*?)```", page, re.M | re.S))
