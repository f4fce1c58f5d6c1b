"""Measurements that take minutes to hours. Run each from the project's folder, as `python -m benchmarks.NAME`."""
