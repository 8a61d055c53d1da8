"""The `cutline` command, and `python -m cutline`."""

import gc


def run() -> int:
    """Run the command line as a process of its own, and return its exit status."""
    # Searching the loaded modules for garbage, as they load and at exit, takes a sixth of a short run.
    gc.disable()
    from cutline._cli import main

    gc.freeze()
    gc.enable()
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
