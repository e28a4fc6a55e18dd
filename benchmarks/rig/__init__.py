"""What the benchmarks share: sites, a server, and a way to measure a crawler from outside."""
