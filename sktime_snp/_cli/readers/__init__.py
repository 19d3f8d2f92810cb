"""Users' files as the tables that the estimators take. Every error names its line."""
