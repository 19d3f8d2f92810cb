"""The reservoir models of collections."""
