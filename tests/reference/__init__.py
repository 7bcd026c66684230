"""Plain NumPy versions of what the core computes, for tests and microbenchmarks.

They use other algorithms than the core does, so that agreement means something.
"""
