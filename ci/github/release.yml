# For ulpfuzz's own repository: copy to .github/workflows/. A tag such as v0.3.0 builds the wheels,
# tests them where there is no toolkit, and attaches them to a draft release. It needs no GPU.
name: ulpfuzz release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # A wheel needs the glibc of the system that built it, or a later one.
    container: debian:12
    timeout-minutes: 240
    steps:
      # Without git, the checkout would be no repository.
      - name: Install git
        run: |
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends ca-certificates curl git
          git config --global --add safe.directory '*'

      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: |
          grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml

      - name: Install the CUDA Toolkit and the packages
        run: |
          curl -fsSLO https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb
          dpkg -i cuda-keyring_1.1-1_all.deb
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends cuda-nvcc-13-0 cuda-cudart-dev-13-0 \
            libcublas-dev-13-0 libcudnn9-headers-cuda-13
          ci/setup

      - uses: astral-sh/setup-uv@v6

      # The wheel for 3.12 serves every later Python too.
      - name: Build the wheels
        run: |
          for version in 3.10 3.11 3.12; do
            uv python install "$version"
            PYTHON=$(uv python find --managed-python "$version") ci/wheel dist
          done

      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: dist/*.whl
          if-no-files-found: error

  test:
    needs: build
    runs-on: ubuntu-22.04
    strategy:
      matrix:
        python: ["3.10", "3.11", "3.12", "3.13"]
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}

      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist

      - name: Install the wheel, and fuzz a starter
        run: |
          pip install numpy
          pip install --no-index --find-links dist ulpfuzz
          ulpfuzz doctor
          ulpfuzz init --kind numpy
          ulpfuzz run --device cpu --cases 100 --seed 1

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheels
          path: dist

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/*.whl --repo "$GITHUB_REPOSITORY" --draft \
            --verify-tag --notes "See CHANGELOG.md."
