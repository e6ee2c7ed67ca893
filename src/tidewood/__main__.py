"""`python -m tidewood`, which is how the plugin starts the engine."""

from tidewood.cli import main

if __name__ == "__main__":
    # On Windows, click would take the brackets in scene[1].tif for a wildcard.
    main(windows_expand_args=False)
