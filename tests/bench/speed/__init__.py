"""The benchmarks of docs/performance.md. Each prints ratios measured in one run."""
