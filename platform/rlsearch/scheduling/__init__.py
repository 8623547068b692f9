"""From the planner's runs to Ray Tune's trials, and back."""


def pack_seconds(slots: int) -> float:
    """How long a trial of short runs should last. Tune spends some 30 ms between two, so it gets 8 a second at most."""
    return max(2.0, slots / 8)


def report_seconds(slots: int) -> float:
    """The time between two reports of a trial. Each costs Tune some 3 ms."""
    return max(0.5, slots / 32)
