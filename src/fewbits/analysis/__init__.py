"""Questions about fitted models: how well they do, and how many bits they need."""
