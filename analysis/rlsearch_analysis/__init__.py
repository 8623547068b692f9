"""Statistics, plots and the report, from arrays and tables. Works without Ray."""
