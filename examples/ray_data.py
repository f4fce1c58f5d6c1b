"""Verdicts for a Parquet dataset on Ray Data, with one detector in each worker.

python examples/ray_data.py INPUT OUTPUT_FOLDER [--model CHECKPOINT] [--workers 2] [--address CLUSTER]
"""

import argparse
import os
import socket

import pyarrow as pa


class Detect:
    def __init__(self, model: str | None) -> None:
        from modeling_mod import Detector

        self.detector = Detector.from_pretrained(model)

    def __call__(self, batch: pa.Table) -> pa.Table:
        return self.detector.detect_table(batch)


def start_local_cluster(workers: int) -> None:
    """On loopback, with usage reporting off."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    # It reads those on import.
    import ray

    # Even then Ray asks the clouds' metadata addresses where it runs. Its own processes get a proxy that leads nowhere.
    proxies = {name: os.environ.get(name, "") for name in ("http_proxy", "no_proxy")}
    with socket.socket() as nowhere:
        nowhere.bind(("127.0.0.1", 0))
        os.environ.update(http_proxy=f"http://127.0.0.1:{nowhere.getsockname()[1]}", no_proxy="127.0.0.1")
        # One processor more than the workers, for reading and writing.
        ray.init("local", num_cpus=workers + 1, include_dashboard=False, runtime_env={"env_vars": proxies})
    os.environ.update(proxies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="a Parquet file or folder with a column 'text'")
    parser.add_argument("output")
    parser.add_argument("--model", help="a Hub id, or a folder that every worker has")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--address", help="of a running cluster; otherwise one is started on this machine")
    arguments = parser.parse_args()
    if arguments.address:
        os.environ["RAY_ADDRESS"] = arguments.address
    else:
        start_local_cluster(arguments.workers)
    import ray.data

    ray.data.read_parquet(arguments.input).map_batches(
        Detect,
        fn_constructor_args=[arguments.model],
        batch_format="pyarrow",
        batch_size=256,
        compute=ray.data.ActorPoolStrategy(size=arguments.workers),
        num_cpus=1,
    ).write_parquet(arguments.output)


if __name__ == "__main__":
    main()
