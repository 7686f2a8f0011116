# The program, as the .deb installs it. See docs/install.md.
ARG BASE=debian:12-slim

FROM $BASE AS build
WORKDIR /source
# A layer of its own, which outlasts a change of the sources.
COPY scripts/install-packages scripts/
RUN scripts/install-packages build package
COPY . .
ARG CMAKE_FLAGS=
RUN make package CMAKE_FLAGS="-DYIELDGRAPH_TESTS=OFF $CMAKE_FLAGS"

FROM $BASE
RUN --mount=from=build,source=/source/build,target=/packages \
    useradd --uid 9810 --user-group --home-dir /var/lib/yieldgraph --shell /usr/sbin/nologin yieldgraph \
    && install -d -o yieldgraph -g yieldgraph /var/lib/yieldgraph \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
       ca-certificates /packages/yieldgraph_*.deb \
    && rm -r /var/lib/apt/lists/*
USER 9810:9810
WORKDIR /var/lib/yieldgraph
EXPOSE 9810
ENTRYPOINT ["yieldgraph"]
CMD ["--help"]
