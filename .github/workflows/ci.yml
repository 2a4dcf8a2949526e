name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      # The runners have no GPU that the system's OpenCL can use, so PoCL is the device.
      - name: Install PoCL
        run: |
          brew install pocl opencl-icd-loader
          echo "CLTORCH_OPENCL_LIBRARY=$(brew --prefix opencl-icd-loader)/lib/libOpenCL.dylib" >>"$GITHUB_ENV"
          echo "OCL_ICD_VENDORS=$(brew --prefix)/etc/OpenCL/vendors" >>"$GITHUB_ENV"
      - run: sh scripts/setup.sh
      - run: cargo test --locked
      - run: bin/clth --doctor
      - run: bin/clth -e 'os.exit(cltorch.test() and 0 or 1)'
      - run: bin/clth tests/run.lua tests/engine/*_test.lua tests/nn/*_test.lua tests/t7/*_test.lua
