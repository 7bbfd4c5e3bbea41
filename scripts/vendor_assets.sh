#!/usr/bin/env bash
# Fetch the dashboard's bundled library again from npm, checked against a pinned hash.
set -euo pipefail
package=cytoscape@3.35.1
sha512='Eq7vF+RzjDVmUrfm/FpgVHHhnHKEjHLhbLlvbLfsUnDYgQHZ3WoQzMUWPz5F5OCDSBmoobMmL5xGqvrPOmzcAg=='

vendor=$(cd "$(dirname "$0")/.." && pwd)/cashew/dashboard/static/vendor
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
archive=$(npm pack --silent "$package")
[ "$(openssl dgst -sha512 -binary "$archive" | base64 | tr -d '\n')" = "$sha512" ] || { echo "$archive has another hash" >&2; exit 1; }
tar xzf "$archive"
cp package/dist/cytoscape.min.js "$vendor/"
cp package/LICENSE "$vendor/cytoscape.LICENSE"
