# docker build -t signserve .                    for a CPU
# docker build -t signserve --target cuda .      for an NVIDIA GPU; run it with --gpus all
# --build-arg EXTRAS=formats,ray                 for Ray Serve
# --build-arg BASE=IMAGE                         any Debian image with `python` (3.11 or later) and `pip` in /usr/local

ARG BASE=python:3.11-slim-bookworm
FROM ${BASE} AS base
ARG EXTRAS=formats
ENV SIGNSERVE_HOST=0.0.0.0 \
    SIGNSERVE_DATA_DIR=/data \
    SIGNSERVE_CACHE_DIR=/var/cache/signserve \
    OPENBLAS_NUM_THREADS=1 \
    ORT_DISABLE_TELEMETRY=1 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_SERVE_DEFAULT_HTTP_HOST=0.0.0.0 \
    RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=signserve.api.server.ray_proxy.disable_compression \
    PIP_NO_CACHE_DIR=1 \
    PIP_ROOT_USER_ACTION=ignore
COPY . /src
RUN pip install -c /src/constraints.txt "/src[$EXTRAS]"
# KubeRay's probes call wget.
RUN case "$EXTRAS" in *ray*) apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*;; esac
# The doctor fetches and converts the tracker's networks, so that a container needs no network.
RUN signserve doctor --device cpu
RUN useradd --uid 10001 --create-home signserve && mkdir -p /data && chown -R signserve /data /var/cache/signserve
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s CMD ["python", "/src/docker/healthcheck.py"]
ENTRYPOINT ["signserve"]
CMD ["serve"]

FROM base AS cuda
# CUDA and cuDNN come as wheels; the host gives only the driver.
RUN pip uninstall -y onnxruntime && pip install -c /src/constraints.txt "onnxruntime-gpu[cuda,cudnn]"
ENV SIGNSERVE_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001

FROM base AS cpu
ENV SIGNSERVE_WORKERS=0
USER 10001
