"""Speed and full-size accuracy, each beside a baseline. Run them with `make benchmarks`."""
