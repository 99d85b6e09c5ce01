# Makes the packages for a tag, tests them in a bare Debian, and keeps them with the run. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Make room for the environments and for PyTorch
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/hostedtoolcache
      - run: ./dev package
      - run: sudo apt-get update && sudo apt-get install --yes debootstrap debian-archive-keyring
      - run: sudo VELOURS_DIST=dist ./dev run pytest tests/packages/test_bare_debian.py
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/
          if-no-files-found: error
