"""Threads, compilation, memory and progress: what every layer needs from the process."""
