"""Matrix completion with the trace norm."""
