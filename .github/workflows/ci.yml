name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests make network namespaces, trace processes and turn address randomisation off.
      options: --privileged --shm-size=2g
    steps:
      - name: Install what the checkout and micromamba need
        run: |
          apt-get update
          apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
