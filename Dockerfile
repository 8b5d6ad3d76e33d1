# docker build -t heed .                             heed, scheduler and worker, with no shell
# docker build -t heed-browser --target browser .    the same, with Chromium
#
# Both run as user 65532, and write only to /tmp and to a store in /var/lib/heed.
# Pass --build-arg VERSION=v1.2.3 to stamp a version.

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/bin/ \
    -ldflags "-s -w -X github.com/heed/heed/internal/base/version.stamp=$VERSION" \
    ./cmd/... ./deploy/healthcheck
# A new volume takes its owner from the folder that it is mounted on.
RUN mkdir -p /out/lib/heed

FROM debian:13-slim AS browser
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates chromium fonts-liberation tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --home-dir /tmp --no-create-home heed
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/lib/heed /var/lib/heed
# Not root, so Chromium keeps its sandbox, which needs deploy/chromium-seccomp.json.
USER 65532:65532
# tini reaps the processes that a crashed Chromium leaves.
ENTRYPOINT ["tini", "--"]
CMD ["worker", "--help"]

FROM gcr.io/distroless/static-debian13:nonroot AS heed
COPY --from=build /out/bin/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /out/lib/heed /var/lib/heed
USER 65532:65532
CMD ["heed", "--help"]
