# A worker with Claude Code and Codex. Add your project's toolchain to it. See docs/cluster.md.
FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /lanes ./cmd/lanes

FROM node:22.11.0-bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && npm install --global @anthropic-ai/claude-code@2.1.328 @openai/codex@0.169.0
COPY --from=build /lanes /usr/local/bin/lanes
USER node
WORKDIR /home/node
ENTRYPOINT ["lanes"]
CMD ["worker"]
