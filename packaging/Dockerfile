# Untried: no container engine has built or run this file.
#
#   docker build -f packaging/Dockerfile --build-arg VERSION=1.0.0 -t saltproof .

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /saltproof ./cmd/saltproof \
 && mkdir /data /scratch

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /saltproof /saltproof
COPY --from=build --chown=65532:65532 /data /data
COPY --from=build --chown=65532:65532 /scratch /tmp
USER 65532:65532
ENV SALTPROOF_LISTEN=:8080 SALTPROOF_DATABASE=/data/saltproof.db
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/saltproof"]
CMD ["serve"]
