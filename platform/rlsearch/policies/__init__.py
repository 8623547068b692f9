"""Trained policies, once their runs are over: loading them, and trying them on a host."""
