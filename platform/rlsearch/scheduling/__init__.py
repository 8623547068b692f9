"""From the planner's runs to Ray Tune's trials, and back."""

PACK_SECONDS = 2.0
"""How long a trial of short runs should last. Tune spends some 30 ms between two."""
