"""The six learners of the label distribution paper."""
