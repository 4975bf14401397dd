name: Build and release

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The suite relies on bubblewrap, /proc, POSIX shells and code-server, so it runs on Linux alone.
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - name: Install the sandbox, and let it make namespaces
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm run check
      - run: npm test

  # Each of these runs a cell on the host of its own VSIX, and installs and runs its terminal commands.
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: linux-x64, runner: ubuntu-24.04 }
          - { target: linux-arm64, runner: ubuntu-24.04-arm }
          - { target: darwin-arm64, runner: macos-15 }
          - { target: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - run: npm run package
      - run: npm run test:outside -- test/release
      - run: mv "$(npm pack --silent | tail -1)" "dist/code-mode-$TARGET.tgz"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: |
            dist/code-mode-${{ matrix.target }}.vsix
            dist/code-mode-${{ matrix.target }}.tgz

  # npm has no Node for musl, so it comes from Node's own image. One cell is all that is tested.
  alpine:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: alpine-x64, runner: ubuntu-24.04 }
          - { target: alpine-arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - name: Package
        run: |
          docker cp "$(docker create node:26.15.1-alpine):/usr/local" "$RUNNER_TEMP/node"
          npm run package -- "$TARGET" --node "$RUNNER_TEMP/node"
      - name: Run a cell on its host
        run: |
          unzip -q "dist/code-mode-$TARGET.vsix" -d "$RUNNER_TEMP/vsix"
          CODE_MODE_HOST_TOKEN=$(openssl rand -hex 32)
          export CODE_MODE_HOST_TOKEN
          docker run --detach --network host --env CODE_MODE_HOST_TOKEN --volume "$RUNNER_TEMP/vsix/extension:/x" \
            node:26.15.1-alpine /x/dist/bin/code-mode-host --listen ws://127.0.0.1:4500
          curl --fail --retry 10 --retry-all-errors http://127.0.0.1:4500/readyz
          test "$(echo 'text(6 * 7)' | dist/bin/code-mode run --host ws://127.0.0.1:4500 -)" = 42
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist/code-mode-${{ matrix.target }}.vsix

  # These are not run. Only win32-arm64 has a host, which is that of win32-x64.
  other:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - run: npm run package -- darwin-x64 win32-arm64 linux-armhf universal
      - uses: actions/upload-artifact@v4
        with: { name: other, path: dist/*.vsix }

  publish:
    if: github.ref_type == 'tag'
    needs: [test, native, alpine, other]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 20, cache: npm }
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version package.json)"
      - run: node scripts/install.mjs
      - uses: actions/download-artifact@v5
        with: { path: release, merge-multiple: true }
      - name: Make the GitHub release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md release/*
      - name: Publish to the Marketplace
        env:
          VSCE_PAT: ${{ secrets.VSCE_PAT }}
        run: |
          if [[ -z $VSCE_PAT ]]; then
            echo "::warning::Not published to the Marketplace, because the secret VSCE_PAT is not set."
          else
            PATH="$PWD/node_modules/.bin:$PATH" vsce publish --skip-duplicate --packagePath release/*.vsix
          fi
