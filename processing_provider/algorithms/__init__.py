"""One module for each algorithm, each with its declaration in `ALGORITHM`."""
