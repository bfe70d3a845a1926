# From the top of the repository:
#   docker build -f deploy/Dockerfile -t berth:0.1.0 .                 # for a cluster
#   docker build -f deploy/Dockerfile -t berth:local --target local .  # with Java and Spark

FROM python:3.13-slim-bookworm AS server
ENV PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1 BERTH_DATA_DIR=/data
# OpenShift runs an image as an arbitrary user, who is in group 0.
RUN useradd --uid 10001 --user-group --home-dir /data --create-home berth \
    && chgrp 0 /data && chmod g=u /data
RUN --mount=type=bind,target=/source --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /source/.ci/constraints.txt /source
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV HOME=/data
WORKDIR /data
EXPOSE 8765
ENTRYPOINT ["berth"]
CMD ["serve", "--host=::", "--port=8765"]

FROM server AS local
USER root
ENV HOME=/root
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps \
    && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,target=/source --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /source/.ci/constraints.txt "/source[local]"
USER 10001:10001
ENV HOME=/data

# The last stage is what a build with no --target makes.
FROM server
