import sys

from gpucta.cli.main import main

sys.exit(main())
