FROM rust:1.100-trixie AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --package cordon && cp target/release/cordon /cordon

FROM debian:trixie-slim
# A new volume inherits the owner and mode of its mount point.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home cordon \
    && install -d -o cordon -g cordon -m 0700 /data /key /cache
COPY --from=build /cordon /usr/local/bin/cordon
USER 10001
ENV CORDON_DATA=/data \
    CORDON_KEY_FILE=/key/master.key \
    CORDON_LISTEN=0.0.0.0:7411 \
    XDG_CACHE_HOME=/cache
VOLUME ["/data", "/key", "/cache"]
EXPOSE 7411
# The first start downloads the model.
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m \
    CMD ["curl", "--fail", "--silent", "--output", "/dev/null", "http://127.0.0.1:7411/readyz"]
ENTRYPOINT ["cordon"]
CMD ["serve"]
