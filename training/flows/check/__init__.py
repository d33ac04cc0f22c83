"""The fit check: a graph classifier, trained on graphs that posterior samples generate."""
