"""Tables from files and frames, matrices in files, and safe writing."""
