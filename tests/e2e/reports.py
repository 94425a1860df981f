"""A report that has one of everything, with names and messages that would be markup if they were not text."""

from harness import kernel
from test_gate import gate, record, steps
from test_tuning import tuned

NAME = "=<img src=x onerror=alert(1)>&amp;|`\"'</script>"
MESSAGE = '</script><b id="planted">]]> | `@team` \x1b[31m,;'


def varied_report(project):
    """Gated, in the folder `out`: a regression, a wrong kernel, a compile error, a faster variant and a tuning."""
    project.write("broken.cpp", f"#error {MESSAGE}\n")
    record(project, steps("slowed", "STEPS=1"), steps("wrong", "MARK=1"), steps("untouched", "MARK=2"))
    variants = {"long": {"flags": ["-DSTEPS=8"]}, "short": {"flags": ["-DSTEPS=1"]}}
    return gate(
        project,
        steps("slowed", "STEPS=8"),
        steps("wrong", "FACTOR=3"),
        steps("untouched", "MARK=2"),
        steps("raced", variants=variants),
        kernel(NAME, "broken.cpp", entry="twice"),
        tuned({"STEPS": [1, 4]}, params={"STEPS": 16}),
    )
