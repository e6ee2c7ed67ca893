"""The Spartina paper's experiment: change one training choice at a time, on the same folds."""
