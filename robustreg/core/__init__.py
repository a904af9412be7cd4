"""What every layer uses: passes over rows, linear algebra, mean estimators, options and errors."""
