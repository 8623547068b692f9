"""What the compiled learners with networks share: their parameters, environments, policies and diagnostics."""
