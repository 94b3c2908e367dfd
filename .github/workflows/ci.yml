# What a hosted runner can check, as an ordinary user. Tests that need root or a missing program are skipped here;
# .ci/run has them all, Kubernetes included.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make lint

  test:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-docker]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The profile that `runner doctor` prints would cover Python alone, and the tests also run `unshare`.
      - name: Let AppArmor allow user namespaces, on this throwaway machine
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: make demo
      - name: Check the demo's report
        run: grep -q '<img\|<svg' build/demo/report.html
      - name: Install actionlint
        if: matrix.target == 'test'
        run: |
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          echo "$(go env GOPATH)/bin" >>"$GITHUB_PATH"
      # Without a base image the tests would be skipped, and the job would pass.
      - name: Make the base image, and install a registry
        if: matrix.target == 'test-docker'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends debian-archive-keyring docker-registry mmdebstrap
          sudo .venv/bin/runner base
          .venv/bin/runner doctor --engine docker
      - run: make ${{ matrix.target }}
