name: Release

# A tag builds everything and attaches it to a draft release. Uploading to a registry is a separate, manual step.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  native:
    strategy:
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { platform: darwin-x64, runner: macos-15, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      # A static binary runs on every distribution.
      RUSTFLAGS: ${{ startsWith(matrix.platform, 'linux') && '-C target-feature=+crt-static' || '' }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - run: pip install maturin==1.17.0
      - name: Build the wheel and the binary
        run: |
          maturin build --release --target "$TARGET" --compatibility manylinux2014 --out dist
          cargo build --release --locked --target "$TARGET"
          binary=agents-mock
          [ "$PLATFORM" != win32-x64 ] || binary=agents-mock.exe
          tar -czf "dist/agents-mock-$PLATFORM.tar.gz" LICENSE-* -C "target/$TARGET/release" "$binary"
      - uses: actions/upload-artifact@v4
        with:
          name: native-${{ matrix.platform }}
          path: dist

  npm:
    needs: native
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/download-artifact@v4
        with:
          pattern: native-*
          path: binaries
          merge-multiple: true
      - name: Pack one package with every binary
        run: |
          for archive in binaries/agents-mock-*.tar.gz; do
            folder="npm/native/$(basename "$archive" .tar.gz | cut -d- -f3-)"
            mkdir -p "$folder"
            tar -xzf "$archive" -C "$folder" --exclude 'LICENSE-*'
          done
          scripts/pack-npm --prebuilt
      - uses: actions/upload-artifact@v4
        with:
          name: npm
          path: dist

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-buildx-action@v3
      - run: docker buildx build --platform linux/amd64,linux/arm64 --output type=oci,dest=agents-mock-image.tar .
      - uses: actions/upload-artifact@v4
        with:
          name: image
          path: agents-mock-image.tar

  draft:
    if: github.ref_type == 'tag'
    needs: [native, npm, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: "{native-*,npm,image}"
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
