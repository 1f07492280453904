"""The topics of scripts/bench: each module with a `run(bench)` that yields tables."""
