"""Where the bundle begins."""

import runpy
import sys

from tuppence.__main__ import main

if sys.argv[1:3] == ["-P", "-m"]:  # Tuppence starts its own modules through sys.executable, which is this
    sys.argv = sys.argv[3:]
    runpy.run_module(sys.argv[0], run_name="__main__")
else:
    sys.exit(main())
