"""Benchmarks of sktime-snp beside its peers; docs/results.md explains each."""
