ARG BUILDER=docker.io/library/rust:1.95-bookworm

# The build runs on the builder's own architecture and cross-compiles, which is far faster than emulation.
FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
ARG TARGETARCH
WORKDIR /src
RUN set -eu; \
    case "$TARGETARCH" in amd64) cpu=x86_64 ;; arm64) cpu=aarch64 ;; *) echo "no build for $TARGETARCH" >&2; exit 1 ;; esac; \
    target="$cpu-unknown-linux-gnu"; \
    command -v "$cpu-linux-gnu-gcc" || { apt-get update && apt-get install -y --no-install-recommends "crossbuild-essential-$TARGETARCH"; }; \
    test -d "$(rustc --print sysroot)/lib/rustlib/$target" || rustup target add "$target"; \
    mkdir .cargo; \
    printf '[build]\ntarget = "%s"\n[target.%s]\nlinker = "%s-linux-gnu-gcc"\nrustflags = ["-C", "target-feature=+crt-static"]\n' \
        "$target" "$target" "$cpu" > .cargo/config.toml

# Dependencies get a layer of their own, which a change to the source leaves cached.
COPY Cargo.toml Cargo.lock ./
RUN mkdir src bench && touch src/lib.rs bench/load.rs bench/floor.rs && echo 'fn main() {}' > src/main.rs \
    && cargo build --release --locked && rm -r src

COPY src src
RUN touch src/lib.rs src/main.rs && cargo build --release --locked && cp target/*/release/agents-mock /agents-mock

FROM scratch
# For an evaluator or a webhook receiver behind HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /agents-mock /agents-mock
USER 65532:65532
ENV AGENTS_MOCK_HOST=0.0.0.0
EXPOSE 4747
HEALTHCHECK --interval=2s --timeout=3s CMD ["/agents-mock", "health"]
ENTRYPOINT ["/agents-mock"]
