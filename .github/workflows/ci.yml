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
  check:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: bash .ci/run
        env:
          # PyPI's own torch for Linux brings gigabytes of CUDA.
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
      # ur_rtde has no wheel for ARM, and the arm's tests need Linux's many loopback addresses.
      - name: Confirm a search on the emulated arm
        run: |
          . .venv/bin/activate
          platform robot emulate --speed 100 &
          trap 'kill $!' EXIT
          platform search sim-to-arm --out studies/trial --samples 2 --seeds 2 --steps 600 --set batch_size=256 --yes \
            --set confirm.seeds=2 --set confirm.host_params.address=127.0.0.1 --set confirm.host_params.interface=realtime

  windows:
    runs-on: windows-2025
    timeout-minutes: 20
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install -c constraints.txt . pytest pytest-timeout pytest-xdist
      - run: pytest --noconftest tests/test_windows.py
