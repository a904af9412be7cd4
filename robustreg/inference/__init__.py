"""How far to trust a fit: its covariance, intervals and error radius, and the assumptions behind them."""
