"""Set up engine: build a private environment with venv and pip, from the pinned wheels."""
