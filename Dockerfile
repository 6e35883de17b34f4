# One target for each service, `tools` and `torchserve`. `make images` builds them all.
ARG BASE_IMAGE=python:3.14-slim

# ---------------------------------------------------------------- libraries, in shared layers

FROM ${BASE_IMAGE} AS base
COPY constraints.txt /etc/cutwatch-constraints.txt
ENV PIP_CONSTRAINT=/etc/cutwatch-constraints.txt PIP_NO_CACHE_DIR=1 PIP_ONLY_BINARY=:all: \
    PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
RUN pip install -q grpcio grpcio-health-checking grpcio-reflection numpy protobuf pydantic pyyaml \
    safetensors typer uvloop
# Nothing is written outside /tmp, so the root file system can be read-only.
ENV PYTHONPATH=/app PATH=/app/bin:$PATH PYTHONUNBUFFERED=1 HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
WORKDIR /tmp

FROM base AS with-onnx
RUN pip install -q onnxruntime

FROM with-onnx AS with-onnx-and-numba
RUN pip install -q numba

FROM base AS with-scipy-and-numba
RUN pip install -q numba scipy

FROM base AS with-telemetry-and-store
RUN pip install -q aiohttp alembic argon2-cffi cryptography kubernetes \
    opentelemetry-exporter-otlp opentelemetry-exporter-prometheus opentelemetry-sdk \
    'psycopg[binary]' pyjwt rich sqlalchemy urllib3

# ---------------------------------------------------------------- Cutwatch itself

FROM base AS package
COPY pyproject.toml README.md /source/
COPY protos /source/protos
COPY clients /source/clients
COPY services /source/services
RUN pip install -q --no-deps --target /all /source \
    && mkdir -p /shared/cutwatch \
    && cp -a /all/bin /all/cutwatch-*.dist-info /shared \
    && cd /all/cutwatch && cp -a cli client common runtime v1 /shared/cutwatch
COPY docker/ /shared/bin/

FROM with-telemetry-and-store AS gateway
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/authority /app/cutwatch/authority
COPY --from=package /all/cutwatch/demo /app/cutwatch/demo
COPY --from=package /all/cutwatch/gateway /app/cutwatch/gateway
COPY --from=package /all/cutwatch/page /app/cutwatch/page
COPY --from=package /all/cutwatch/store /app/cutwatch/store
USER 10001:10001
ENTRYPOINT ["cutwatch", "serve", "gateway"]

FROM base AS signal-ingest
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/signal_ingest /app/cutwatch/signal_ingest
USER 10001:10001
ENTRYPOINT ["cutwatch", "serve", "signal-ingest"]

FROM base AS segmentation
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/segmentation /app/cutwatch/segmentation
USER 10001:10001
ENTRYPOINT ["cutwatch", "serve", "segmentation"]

FROM with-onnx-and-numba AS cnn-quality
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/cnn_quality /app/cutwatch/cnn_quality
RUN precompile cnn-quality
USER 10001:10001
ENTRYPOINT ["serve-precompiled", "cnn-quality"]

FROM with-onnx-and-numba AS roughlstm-anomaly
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/roughlstm_anomaly /app/cutwatch/roughlstm_anomaly
RUN precompile roughlstm-anomaly
USER 10001:10001
ENTRYPOINT ["serve-precompiled", "roughlstm-anomaly"]

FROM with-scipy-and-numba AS feature-extraction
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/feature_extraction /app/cutwatch/feature_extraction
RUN precompile feature-extraction
USER 10001:10001
ENTRYPOINT ["serve-precompiled", "feature-extraction"]

FROM with-onnx AS tool-wear-classifier
COPY --from=package /shared /app
COPY --from=package /all/cutwatch/tool_wear_classifier /app/cutwatch/tool_wear_classifier
USER 10001:10001
ENTRYPOINT ["cutwatch", "serve", "tool-wear-classifier"]

# For the gateway's clients: adapters, the SDK, load tests, replays, recordings and credentials.
FROM with-telemetry-and-store AS tools
RUN pip install -q aiomqtt asyncua h5py jinja2 matplotlib nptdms openpyxl psutil pyarrow pymodbus \
    scipy soundfile
COPY --from=package /all /app
USER 10001:10001
ENTRYPOINT ["cutwatch"]

# ---------------------------------------------------------------- the optional sidecar

FROM with-onnx AS torchserve
RUN mkdir -p /usr/share/man/man1 && apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends default-jre-headless > /dev/null \
    && rm -rf /var/lib/apt/lists/* \
    && pip install -q torchserve
COPY services/cutwatch/runtime/torchserve/config.properties \
    services/cutwatch/runtime/torchserve/log4j2.xml /app/
# TorchServe imports torch only to look for tensors in a reply. Ours are bytes, from ONNX Runtime.
RUN echo '"""Empty: the Dockerfile says why."""' > /app/torch.py \
    && sed -i 's/^enable_model_api=false/enable_model_api=true/' /app/config.properties
USER 10001:10001
# Its launcher ignores SIGTERM.
STOPSIGNAL SIGINT
ENTRYPOINT ["torchserve", "--start", "--foreground", "--ncs", "--model-store", "/store", \
    "--ts-config", "/app/config.properties", "--log-config", "/app/log4j2.xml"]
