"""The scikit-learn estimators. Importing this package does not import scikit-learn; its modules do."""
