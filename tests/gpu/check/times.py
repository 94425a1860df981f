"""Judges ksweep's times beside those of Triton's methods."""

import statistics

SHORTEST_US = 100
TOLERANCE = 0.03


def spread(values):
    return (max(values) - min(values)) / statistics.median(values)


def judge(times):
    """Returns a table's lines and the problems. `times` has the microseconds of each repeat, by row and tool.

    A row may be off by the tolerance and by half of Triton's own spread. Spreads are judged over all rows together,
    since one of two equal tools has the wider spread in half of the rows.
    """
    lines = ["| Kernel | Scenario | Variant | Method | ksweep, us | Spread | Triton, us | Spread | Ratio |"]
    lines.append("|---" * 9 + "|")
    problems, spreads = [], []
    for *key, _ in sorted(key for key in times if key[-1] == "ours"):
        ours, theirs = times[(*key, "ours")], times.get((*key, "theirs"))
        cells = [*key, f"{statistics.median(ours):.2f}", f"{spread(ours):.1%}", "", "", ""]
        if theirs:
            ratio = statistics.median(ours) / statistics.median(theirs)
            cells[-3:] = f"{statistics.median(theirs):.2f}", f"{spread(theirs):.1%}", f"{ratio:.3f}"
        if theirs and statistics.median(theirs) >= SHORTEST_US:
            spreads.append((spread(ours), spread(theirs)))
            if abs(ratio - 1) > TOLERANCE + spread(theirs) / 2:
                problems.append(f"{' / '.join(key)} takes {ratio:.3f} of Triton's time")
        lines.append(f"| {' | '.join(cells)} |")
    if not spreads:
        return lines, [f"no time of {SHORTEST_US} us or more was compared"]
    ours, theirs = map(statistics.median, zip(*spreads, strict=True))
    if ours > 2 * theirs + 0.005:
        problems.append(f"the median spread is {ours:.1%}, and Triton's is {theirs:.1%}")
    return lines, problems
