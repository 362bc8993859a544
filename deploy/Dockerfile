# From the project's root: docker build -f deploy/Dockerfile -t streamnb .
FROM python:3.11 AS build
ARG EXTRAS=confluent
COPY pyproject.toml setup.py README.md LICENSE /build/
COPY streamnb /build/streamnb
COPY consumers /build/consumers
RUN python -m venv /opt/streamnb
RUN /opt/streamnb/bin/pip install --no-cache-dir "/build[$EXTRAS]"

FROM python:3.11-slim
COPY --from=build /opt/streamnb /opt/streamnb
RUN install -d -o 10001 -g 10001 /data
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /data
# This user has no home, where --embed would keep its encoder.
ENV STREAMNB_LOG_FORMAT=json HF_HOME=/data/huggingface
ENTRYPOINT ["/opt/streamnb/bin/streamnb"]
