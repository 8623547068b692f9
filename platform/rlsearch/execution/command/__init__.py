"""A command as the algorithm: `training` runs it, `lines` and `metrics` read it, and `code_copy` keeps its code."""
