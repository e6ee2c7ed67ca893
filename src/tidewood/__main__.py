"""`python -m tidewood`, which is how the plugin starts the engine."""

from tidewood.cli import main

if __name__ == "__main__":
    main()
