"""The joint search for a network: nodes with several columns, noisy links, a false-alarm rate."""
