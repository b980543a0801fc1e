#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image. The system's python3 is left as it is.
set -euo pipefail
umask 022
source=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
[ -f "$source/install.py" ] || source=/autograder/source
environment=${DROIDLAB_ENV:-/opt/droidlab}

if ! python3 -c 'import pip, ctypes; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq python3 python3-pip libseccomp2 ca-certificates
fi

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
  echo "This image has $(python3 --version), and the install needs 3.10 or later." >&2
  echo "In the autograder's settings, choose Ubuntu 22.04 as the base image." >&2
  exit 1
fi

python3 "$source/install.py" "$environment"
"$environment/bin/python" -m compileall -q "$source/library"

# The image build leaves a copy of the zip behind.
for copy in /tmp/autograder.zip "$source"/../*.zip; do
  [ ! -f "$copy" ] || chmod go-rwx "$copy"
done
chmod go-rwx "$source"
