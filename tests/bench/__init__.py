"""Benchmarks that drive the built program. Each runs as `python3 -m tests.bench.NAME`."""
