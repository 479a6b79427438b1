FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /patchbay ./cmd/patchbay

# Alpine, not scratch, for its CA certificates and the wget of the health check.
FROM alpine:3.22
RUN adduser -D -H -u 10001 patchbay && install -d -m 700 -o patchbay /data
COPY --from=build /patchbay /usr/local/bin/patchbay
USER 10001
ENV MCP_MODE=http HOST=0.0.0.0 PORT=3000 PATCHBAY_DATA_DIR=/data
VOLUME /data
EXPOSE 3000
HEALTHCHECK CMD [ "$MCP_MODE" != http ] || wget -q -Y off -O /dev/null "http://127.0.0.1:$PORT/health"
ENTRYPOINT ["patchbay"]
