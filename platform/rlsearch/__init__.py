"""Hyper-parameter search for reinforcement learning whose answers hold up when repeated."""
