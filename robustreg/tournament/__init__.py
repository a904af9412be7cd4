"""The crude and fine risk oracles, and the matches that they decide."""
