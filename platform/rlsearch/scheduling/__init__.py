"""From the planner's runs to Ray Tune's trials, and back."""
