"""How far to trust a fit. The paper's constants are unspecified, so those here are calibrated by simulation."""
