import sys

from ogive._cli.main import main

sys.exit(main())
