"""The paper's own procedure: a tournament over a lattice that covers T."""
