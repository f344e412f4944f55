"""The joint search: quantizers and a fusion rule for many columns under a budget."""
