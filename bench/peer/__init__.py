"""Our networks and algorithms in PyTorch, to be timed beside ours."""
