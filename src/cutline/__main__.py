"""`python -m cutline`."""

from cutline._cli import main

raise SystemExit(main())
