FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY protos protos
COPY service service
COPY storage storage
# Before you give the image to others: two of its wheels hold code under the GPL. pillow-heif's has
# x265, and PyAV's has x264 and x265. docs/deployment.md says what follows from that.
RUN python -m venv /opt/faceward \
    && /opt/faceward/bin/pip install --no-cache-dir --constraint constraints.txt ".[osdp]"

FROM python:3.11-slim
RUN groupadd --gid 10001 faceward \
    && useradd --uid 10001 --gid 10001 --home-dir /cache --no-create-home faceward \
    && install -d -o faceward -g faceward -m 0700 /data /cache
COPY --from=build /opt/faceward /opt/faceward
# Only /data, /cache and /tmp are written to. On this address the server starts only with TLS, or
# with FACEWARD_BEHIND_PROXY.
ENV PATH=/opt/faceward/bin:$PATH \
    FACEWARD_HOME=/data \
    FACEWARD_LISTEN=0.0.0.0:50051 \
    NUMBA_CACHE_DIR=/cache/numba \
    HF_HOME=/cache/hub
USER 10001:10001
WORKDIR /data
VOLUME ["/data", "/cache"]
EXPOSE 50051 8080 9464
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["faceward", "status"]
ENTRYPOINT ["faceward"]
CMD ["serve"]
