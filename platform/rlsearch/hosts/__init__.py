"""The environments of `rlsearch_hosts` and Gymnasium, as hosts of a search."""
