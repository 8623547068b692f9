"""The process in which a worker makes its runs of the user's code, one after another.

There a run has the main thread, and can hang or crash without costing the worker. `client` is the worker's side,
`serving` the runner's own loop, and `guard` the small parent that ends whatever the runner leaves.
"""
