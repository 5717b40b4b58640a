"""Bunching: how people moved to a cut-off, read from the hole and the heap in a histogram of their scores.

A higher score is always the better one here, and outcomes play no part.
"""
