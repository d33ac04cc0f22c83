"""Alembic's migrations of the audit store. They run whenever it is opened."""
