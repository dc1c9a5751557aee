"""The cases of python_models.py."""
