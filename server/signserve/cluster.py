"""The same app on Ray Serve: `serve run signserve.cluster:build`. Needs the `ray` extra."""

import math
import os
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# The proxies of a cluster that this process starts inherit it. Any other cluster's nodes need it set.
os.environ.setdefault("RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH", "signserve.api.server.ray_proxy.disable_compression")

import ray
from fastapi import FastAPI
from ray import serve

from signserve.api.access import require_key_off_loopback
from signserve.api.app import create_app
from signserve.api.server.logs import start_logging
from signserve.api.server.replica_metrics import MetricsAggregator, ReplicaExporter
from signserve.errors import SignserveError
from signserve.settings import Settings, load_settings

__all__ = ["build"]

_QUIET = {"enable_access_log": False}  # Ray's has the path, and so users' names for things


def build(args: Mapping[str, Any]) -> Any:
    """`args` are the server's settings, such as `data_dir`; each replica takes the rest from its own variables.

    Ray's configuration overrides the resources and the scaling of the deployment `signserve`.
    """
    if unknown := set(args) - set(Settings.model_fields):
        raise SignserveError("bad_setting", f"There is no setting {', '.join(sorted(unknown))}.")
    if args.keys() & {"host", "port"}:
        advice = "Set RAY_SERVE_DEFAULT_HTTP_HOST, or `http_options` in Ray's configuration."
        warnings.warn(f"`host` and `port` are ignored, since it is Ray's proxy that listens. {advice}", stacklevel=2)

    def replica_app() -> FastAPI:
        settings = load_settings(**args)
        require_key_off_loopback(settings, "0.0.0.0")  # a replica cannot tell where Ray's proxies listen
        start_logging(settings.log_level)
        cores = math.ceil(ray.get_runtime_context().get_assigned_resources().get("CPU", 1))
        settings = settings.model_copy(update={"threads": settings.threads or max(cores, 1)})
        return create_app(settings, partial(ReplicaExporter, serve.get_deployment_handle("ledger")))

    class Replica:
        def __init__(self, _aggregator: object) -> None:
            """Taking the aggregator makes it a part of the application."""

    aggregator = serve.deployment(
        MetricsAggregator,
        name="ledger",
        ray_actor_options={"num_cpus": 0, "resources": {"node:__internal_head__": 0.001}},  # which never scales away
        logging_config=_QUIET,
    )
    replica = serve.deployment(
        serve.ingress(replica_app)(Replica),
        name="signserve",
        ray_actor_options={"num_cpus": 2, "runtime_env": {"env_vars": {"OPENBLAS_NUM_THREADS": "1"}}},
        autoscaling_config={"min_replicas": 1, "max_replicas": 16, "target_ongoing_requests": 8},
        max_ongoing_requests=512,  # a stream is one request for as long as it lasts; the replica has its own limits
        graceful_shutdown_timeout_s=300,
        logging_config=_QUIET,
    )
    return replica.bind(aggregator.bind())
